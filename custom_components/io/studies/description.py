"""A case as it is known before any bundle runs: what its input is, whose it is, and what kind of scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.reading import Source
from custom_components.io.formats.scan import Scan
from custom_components.io.studies import kinds, layouts
from custom_components.io.studies.classification import Series
from custom_components.io.studies.series_selection import DicomStudy


@dataclass
class Details:
    """What the search and the manifest say of a case. The output folder stores it.

    Attributes:
        kind: one of ``kinds.KINDS``, ``kinds.CINE``, or None where nothing tells.
        pair, pair_id: the name that an ED and an ES file share, and what tells them from another pair of that name.
        patient_id: what the scans of one patient share. It is a hash, and no name.
        columns: the manifest's other cells.
        given_name: the name that a manifest gave, perhaps because the file's own identifies the patient.
        test_set, test_set_order, beat: in an evaluation; cases with one ``beat`` are phases of one heartbeat.
    """

    kind: str | None = None
    pair: str | None = None
    pair_id: str | None = None
    patient_id: str | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    ed_frame: int | None = None
    es_frame: int | None = None
    rv_ed_frame: int | None = None
    rv_es_frame: int | None = None
    group: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    given_name: str | None = None
    test_set: str | None = None
    test_set_order: int = 0
    beat: str | None = None


@dataclass(eq=False)
class CaseInput:
    """What every way in hands to the runner.

    Attributes:
        study, study_name, series: of a DICOM case.
        labelled: in an evaluation, the data set's entry, with the ``label`` and how to read it.
        scan: an image that is in memory already, in place of ``image``.
    """

    name: str
    image: Source
    details: Details = field(default_factory=Details)
    study: DicomStudy | None = None
    study_name: str | None = None
    series: Series | None = None
    labelled: Mapping[str, Any] = field(default_factory=dict)
    scan: Scan | None = None

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> Self:
        """Describe an entry of a MONAI data set, which has at least an ``image``."""
        name = entry.get("case") or layouts.stem(Path(entry["image"]))
        return entry.get("input") or cls(name, entry["image"], Details(group=entry.get("group")), labelled=entry)

    @property
    def entry(self) -> dict[str, Any]:
        """The case as MONAI's data sets and transforms take it."""
        return {**self.labelled, "case": self.name, "image": self.image, "input": self}

    @property
    def long_axes(self) -> list[DicomStack]:
        """The long-axis cines of its study."""
        return [one.stack for one in self.study.series if one.kind == kinds.LONG_AXIS_CINE] if self.study else []

    def rename(self, name: str) -> None:
        """Give it a name that stays, also in runs without the manifest."""
        self.name = self.details.given_name = name


def hide_pair_names(cases: list[CaseInput]) -> None:
    """Name a pair after its renamed half, since its own name may be a patient's."""
    names = {case.details.pair_id: case.name for case in reversed(cases) if case.details.given_name}
    for case in cases:
        if case.details.pair and (name := names.get(case.details.pair_id)):
            case.details.pair = layouts.frame_owner(name) or name
