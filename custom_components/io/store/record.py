"""What the output folder remembers of a case. It holds no patient detail from a header, and no discarded name."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.common.errors import InputError
from custom_components.io.store.migration import from_format_1

RECORD_FORMAT = 2
Values = dict[str, Any]


@dataclass
class Details:
    """What the search and the manifest say of a case.

    Attributes:
        pair, pair_id: the name that an ED and an ES file share, and what tells them from another pair of that name.
        patient_id: what the scans of one patient share. It is a hash, and no name.
        columns: the manifest's other cells.
        renamed: the manifest gave the name, perhaps because the file's own identifies the patient.
        test_set, test_set_order, beat: in an evaluation; cases with one ``beat`` are phases of one heartbeat.
    """

    pair: str | None = None
    pair_id: str | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    ed_frame: int | None = None
    es_frame: int | None = None
    columns: dict[str, str] = field(default_factory=dict)
    group: str | None = None
    kind: str | None = None
    patient_id: str | None = None
    renamed: bool = False
    test_set: str | None = None
    test_set_order: int = 0
    beat: str | None = None


@dataclass
class Result:
    """What followed from a mask. It holds as long as ``revision`` is that of the files on disk.

    Attributes:
        revision: see :meth:`CaseFolder.revision`.
        recipe: the measures, checks, writers and details that it was derived with; empty if the input was not at hand.
        mask_sha256: of the labels that were measured.
        values: by column. Keys that start with ``_`` are for pairs and pages, and stay out of the tables.
        files: what the writers made, without the case's name.
        failure: why the mask could not be measured.
    """

    revision: str = ""
    recipe: str = ""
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
        mask_sha256: of the model's labels. Empty until there are any.
        scar_sha256: of the model's scar, if it sought any.
        model_phases, model_curves_ml: what a reader saw before correcting, which tells the corrected frames.
        made_files: what was written with the mask.
        excluded: the latest manifest left the case out.
        failure: why the input could not be used.
    """

    input_sha256: str = ""
    place: str = ""
    stamp: str = ""
    path: str | None = None
    scan: Values = field(default_factory=dict)
    bundle: str = ""
    release: str = ""
    made: str = ""
    weights_sha256: str = ""
    settings: Values = field(default_factory=dict)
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
    made_files: list[str] = field(default_factory=list)
    details: Details = field(default_factory=Details)
    excluded: bool = False
    failure: str | None = None
    result: Result = field(default_factory=Result)

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Read a record of any release up to this one."""
        fields = json.loads(content)
        if fields["format"] > RECORD_FORMAT:
            raise InputError("The output folder was written by a later release. Upgrade, or choose another output_dir.")
        fields = from_format_1(fields) if fields.pop("format") == 1 else fields
        result = fields.pop("result")
        result["flags"] = [Flag(**flag) for flag in result["flags"]]
        return cls(**{**fields, "details": Details(**fields["details"]), "result": Result(**result)})

    def encode(self) -> bytes:
        """Undo :meth:`parse`."""
        return json.dumps({"format": RECORD_FORMAT, **vars(self)}, default=_plain).encode()


@dataclass
class Review:
    """A reader's choices. The ``verdict``, ``accepted`` or ``rejected``, holds for the labels ``mask_sha256`` only."""

    ed_frame: int | None = None
    es_frame: int | None = None
    verdict: str | None = None
    note: str = ""
    mask_sha256: str = ""

    def encode(self) -> bytes:
        """Give the file's content."""
        return json.dumps(asdict(self)).encode()


def _plain(value: Any) -> Any:
    """Give a dataclass's fields, or NumPy's numbers as Python's."""
    return value.tolist() if hasattr(value, "tolist") else vars(value)
