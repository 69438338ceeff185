"""A case as the tables and the pages show it."""

from dataclasses import dataclass, field, replace
from typing import Any

from custom_components.anatomy.flags import Flag
from custom_components.io.store.record import ACCEPTED, Record, Review, Values
from custom_components.io.studies.demographics import with_sex_and_age
from custom_components.measures.base import Column

OK, CHECK, FAILED, MISSING = "ok", "check", "failed", "missing"
WORST_FIRST = (FAILED, MISSING, CHECK, OK)
TEXT_COLUMNS = ("case", "status", "message")
ORIGIN_COLUMNS = ("outside_range", "pair", "phase", "sides_from", "mask", "review", "review_note", "bundle", "weights")
# The check of a flag that only says that the other half of the pair has one.
PARTNER = "Partner"
_LAPSED = "This case was accepted, but its numbers have changed since. Look at it again."
_WEIGHTS_DIGITS = 12


@dataclass(eq=False)
class Row:
    """A case's result, with what follows from its neighbours.

    Attributes:
        values, flags: its own and its pair's.
        notes: what a reader should know, and is no flag about the mask.
        missing: why it has no mask, if it has not failed.
        partner: the other case of its ``pair``.
        older: other weights made it than made the newest mask of its bundle.
        columns, ranges, outside_range, no_range: see :func:`mark_ranges`.
    """

    name: str
    record: Record
    values: Values = field(default_factory=dict)
    flags: list[Flag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    review: Review = field(default_factory=Review)
    failure: str | None = None
    missing: str | None = None
    pair: str | None = None
    phase: str | None = None
    partner: str | None = None
    older: bool = False
    columns: dict[str, Column] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    outside_range: list[str] = field(default_factory=list)
    no_range: str | None = None

    @property
    def status(self) -> str:
        """``failed``, ``missing``, ``check`` or ``ok``."""
        return FAILED if self.failure else MISSING if self.missing else CHECK if self.flags else OK

    @property
    def lapsed(self) -> bool:
        """Whether it was accepted with other numbers."""
        return _LAPSED in self.notes

    def lapse(self) -> None:
        """Withdraw an acceptance, and say so."""
        if self.review.verdict == ACCEPTED:
            self.review = replace(self.review, verdict=None)
            self.notes.append(_LAPSED)

    @property
    def remarks(self) -> list[str]:
        """The cause of a failure, or the flags and the notes."""
        cause = self.failure or self.missing
        return [cause] if cause else list(dict.fromkeys([*(one.text for one in self.flags), *self.notes]))

    @property
    def message(self) -> str:
        """The remarks as one text."""
        return " ".join(self.remarks)

    @property
    def scores(self) -> list[Values]:
        """Its agreement with the reference, in an evaluation."""
        details = self.record.details
        own = {"case": self.name, "test_set": details.test_set, "group": details.group}
        own |= {"beat": details.beat or self.pair or self.name, "plane_error_deg": self.values.get("_plane_error_deg")}
        return [{**score, **own} for score in self.record.result.scores] if self.values else []

    def rounded(self, key: str, value: Any) -> Any:
        """Give a number as the tables, the pages and the PDFs all show it."""
        return self.columns[key].rounded(value) if key in self.columns else value

    def cells(self) -> Values:
        """Give its cells, without the manifest's."""
        made = {"bundle": self.record.bundle, "weights": self.record.weights_sha256[:_WEIGHTS_DIGITS]}
        return {
            **{key: value for key, value in self.values.items() if not key.startswith("_")},
            **{"case": self.name, "status": self.status, "message": self.message, "pair": self.pair},
            **{"phase": self.phase, "review": self.review.verdict, "review_note": self.review.note},
            "outside_range": "; ".join(self.outside_range),
            **(made if self.values else {}),
        }

    def listed(self) -> dict[str, str]:
        """Give what the manifest or the data set says of it and no measure uses, with the header's sex and age."""
        details = self.record.details
        frames = vars(details).items() if self.values.get("frames") == 1 else ()
        unused = {key: str(frame) for key, frame in frames if key.endswith("_frame") and frame is not None}
        cells = with_sex_and_age(details.columns, self.record.scan)
        return {**({"group": details.group} if details.group else {}), **unused, **cells}
