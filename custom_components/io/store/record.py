"""What the output folder remembers of a case. It holds no patient detail from a header, and no discarded name."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.common.errors import InputError
from custom_components.io.sharing import RENAMED_BUNDLES
from custom_components.io.store.migration import from_format_1, from_format_2
from custom_components.io.studies.description import Details

RECORD_FORMAT = 3
ACCEPTED, REJECTED = "accepted", "rejected"
Values = dict[str, Any]
# With the mask's labels, these decide every number.
_DECIDING = ("ed_frame", "es_frame", "rv_ed_frame", "rv_es_frame", "scar_g", "no_reflow_g")


@dataclass
class Result:
    """What followed from a mask. It holds as long as ``revision`` is that of the files on disk.

    Attributes:
        revision: see :meth:`CaseFolder.revision`.
        made_with: a hash of the release, the analysis and the details; empty if the input was not at hand.
        mask_sha256: of the labels that were measured.
        values: by column. Keys that start with ``_`` are for pairs and pages, and stay out of the tables.
        files: what the writers made, without the case's name.
        failure: why the mask could not be measured.
    """

    revision: str = ""
    made_with: str = ""
    mask_sha256: str = ""
    values: Values = field(default_factory=dict)
    flags: list[Flag] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    scores: list[Values] = field(default_factory=list)
    failure: str | None = None


@dataclass
class Record:
    """A case's input, what made its mask, and the latest result.

    Attributes:
        input_sha256: the input's content, by which the case is known wherever it lies.
        place, stamp: hashes of where the input lay, and of its files' sizes and dates, which spare reading it again.
        path: from the output folder to the input. A renamed case keeps none.
        scan: the input's facts, so that a corrected mask can be measured without it.
        kind: what the scan was taken for when its bundle was chosen: empty if unknown, None if not recorded.
        settings: the config's entries that decide the mask.
        analysis: the config of the measures, checks and writers that the case was last run with.
        mask_sha256: of the model's labels. Empty until there are any.
        scar_sha256: of the model's scar, if it sought any.
        model_phases: ED and ES, and then the RV's, as they were found before any correction, which does not move them.
        model_curves_ml: the volumes before any correction, which tell the corrected frames.
        phases_follow_corrections: up to format 2, a corrected frame near ED or ES took that phase's place. Such a
            record's ``model_phases`` become those that it is measured at, the next time that it is.
        made_files: what was written with the mask.
        excluded: the latest manifest left the case out, or another image took its place.
        failure: why the input could not be used.
    """

    input_sha256: str = ""
    place: str = ""
    stamp: str = ""
    path: str | None = None
    scan: Values = field(default_factory=dict)
    bundle: str = ""
    kind: str | None = None
    release: str = ""
    made: str = ""
    weights_sha256: str = ""
    settings: Values = field(default_factory=dict)
    analysis: Values = field(default_factory=dict)
    view: str = SHORT_AXIS
    class_names: list[str] = field(default_factory=list)
    mask_sha256: str = ""
    scar_sha256: str = ""
    confidence: list[float] | None = None
    flags: list[str] = field(default_factory=list)
    unsure: list[Values] = field(default_factory=list)
    long_axis: list[float] | None = None
    model_phases: list[int] | None = None
    model_curves_ml: dict[str, list[float]] | None = None
    phases_follow_corrections: bool = False
    made_files: list[str] = field(default_factory=list)
    details: Details = field(default_factory=Details)
    excluded: bool = False
    failure: str | None = None
    result: Result = field(default_factory=Result)

    @property
    def labels(self) -> LabelSet:
        """The classes of its mask."""
        return LabelSet(self.class_names) if self.class_names else LabelSet()

    def with_phases(self, phases: Sequence[int] | None) -> Self:
        """Give a record whose corrections are measured at these frames, unless others are chosen."""
        return replace(self, model_phases=list(phases) if phases else None, phases_follow_corrections=False)

    @property
    def imported(self) -> bool:
        """Its mask was made elsewhere, and ``settings`` has that file's hash."""
        return not self.weights_sha256 and "mask" in self.settings

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        """Read the record of the case ``name``, of any release up to this one."""
        fields = json.loads(content)
        if fields["format"] > RECORD_FORMAT:
            raise InputError("The output folder was written by a later release. Upgrade, or choose another output_dir.")
        version = fields.pop("format")
        fields = from_format_1(fields) if version == 1 else fields
        fields = from_format_2(fields, name) if version <= 2 else fields
        fields["bundle"] = RENAMED_BUNDLES.get(fields["bundle"], fields["bundle"])
        result = fields.pop("result")
        result["flags"] = [Flag(**flag) for flag in result["flags"]]
        return cls(**{**fields, "details": Details(**fields["details"]), "result": Result(**result)})

    def encode(self) -> bytes:
        """Undo :meth:`parse`."""
        return json.dumps({"format": RECORD_FORMAT, **vars(self)}, default=_plain).encode()


@dataclass
class Review:
    """A reader's choices. A note and a rejection stay, and an acceptance holds only for what the reader saw.

    Attributes:
        verdict: ``accepted`` or ``rejected``.
        mask_sha256, numbers: the labels that were judged, and their measured frames and scar. Earlier releases did not
            record the latter.
    """

    ed_frame: int | None = None
    es_frame: int | None = None
    verdict: str | None = None
    note: str = ""
    mask_sha256: str = ""
    numbers: Values | None = None

    def judged(self, verdict: str | None, result: Result) -> Self:
        """Give it a verdict on a result, or withdraw the one that it has."""
        if verdict is None:
            return replace(self, verdict=None, mask_sha256="", numbers=None)
        numbers = {key: round(result.values[key], 3) for key in _DECIDING if result.values.get(key) is not None}
        return replace(self, verdict=verdict, mask_sha256=result.mask_sha256, numbers=numbers)

    def has_lapsed(self, result: Result) -> bool:
        """Tell whether it accepted something else than this result."""
        now = self.judged(ACCEPTED, result).numbers or {}
        differs = any(now.get(key) != value for key, value in (self.numbers or {}).items())
        return self.verdict == ACCEPTED and (differs or self.mask_sha256 != result.mask_sha256)

    def pinned_to(self, result: Result) -> Self:
        """Give an earlier release's acceptance the numbers that it holds for, before those are changed."""
        is_loose = self.verdict == ACCEPTED and self.numbers is None and not self.has_lapsed(result)
        return self.judged(ACCEPTED, result) if is_loose else self

    def encode(self) -> bytes:
        """Give the file's content."""
        return json.dumps(asdict(self), default=_plain).encode()


def _plain(value: Any) -> Any:
    """Give a dataclass's fields, or NumPy's numbers as Python's."""
    return value.tolist() if hasattr(value, "tolist") else vars(value)
