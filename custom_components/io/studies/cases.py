"""Finding the cases in a folder."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.common.settings import as_path
from custom_components.io.files import fingerprint
from custom_components.io.formats.reading import Source, count_frames
from custom_components.io.studies import kinds, layouts
from custom_components.io.studies.classification import Series
from custom_components.io.studies.description import CaseInput, Details
from custom_components.io.studies.dicom import note_images
from custom_components.io.studies.manifest import Manifest
from custom_components.io.studies.omissions import Omissions
from custom_components.io.studies.search import search
from custom_components.io.studies.series_selection import DicomStudy

# Magnitude and phase-sensitive images, or a few inversion times, may share a file of late enhancement.
_FEWEST_CINE_FRAMES = 5


@dataclass
class Survey:
    """What a folder holds.

    Attributes:
        left_out: a line for each kind of file that is no case, with its path. It is for the terminal alone.
        notes: the same with counts in place of paths, for what is written.
        excluded: the cases that were found, and that the manifest does not list.
        absent: by name, the cases that it lists, and that were not found.
        one_file: only a file was searched, so nothing is known of those beside it.
    """

    cases: list[CaseInput]
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    excluded: list[CaseInput] = field(default_factory=list)
    absent: dict[str, Details] = field(default_factory=dict)
    one_file: bool = False

    @property
    def series(self) -> list[str]:
        """A line for each DICOM series, saying what it was taken for and which case uses it."""
        studies = _studies(self.cases)
        return [line for study, used in studies for line in study.describe(used[0][0], used)]

    def shard(self, index: int, count: int) -> list[dict[str, Any]]:
        """Give the cases of one of ``count`` processes, as the entries of a data set."""
        if not 0 <= index < min(count, len(self.cases)):
            raise InputError(f"The setting shard is {index}; it runs from 0 to {min(count, len(self.cases)) - 1}.")
        return [case.entry for case in self.cases[index::count]]


def find_cases(
    dataset_dir: object, manifest: object = None, view: str = kinds.SHORT_AXIS, series: object = None
) -> Survey:
    """Search a file or a folder for images and DICOM studies, reading headers only.

    Args:
        manifest: a table that picks, renames and describes cases.
        view: what to take of a study: ``short-axis``, ``axial``, ``late-enhancement``, or a case for each with ``all``.
        series: series numbers or a kind, to take in place of what ``view`` would.
    """
    if view not in kinds.WANTED:
        raise InputError(f"The setting view is {view!r}; use one of {', '.join(kinds.WANTED)}.")
    selection = kinds.parse_series(series)
    table = Manifest(as_path(manifest, "manifest")) if manifest else None
    private, given = bool(table and table.renames), as_path(dataset_dir, "dataset_dir")
    root = given.resolve() if given.is_dir() else given.absolute()
    folder, omissions = root if root.is_dir() else root.parent, Omissions()
    found = search(root, omissions)
    if not found:
        where = "dataset_dir" if private else root.name
        lines = omissions.lines(folder, private=private)[:5]
        raise InputError(" ".join([f"Found no NIfTI, NRRD, MetaImage, PAR/REC or DICOM image in {where}.", *lines]))
    survey = Survey(_cases(found, folder, view, selection), one_file=root.is_file())
    join_pairs(survey.cases, folder)
    if table:
        survey.cases, survey.excluded, survey.absent = table.apply(survey.cases, partial(_with_series, folder, view))
    for study, used in _studies(survey.cases):
        note_images(study.omitted(used), omissions)
    unlisted = [f"Left out {len(survey.excluded)} cases: not in the manifest."] * bool(survey.excluded)
    survey.left_out, survey.notes = (omissions.lines(folder, private=hide) + unlisted for hide in (private, True))
    return survey


def join_pairs(cases: list[CaseInput], root: Path | None = None) -> None:
    """Give the ED and ES files of a patient a common ``pair`` name, and add what ``Info.cfg`` says of them."""
    for case in cases:
        _read_info(case)
    frames = [(owner, case) for case in cases if (owner := _owner(case.image))]
    pairs = [(same[0][0], _ed_and_es([case for _, case in same])) for same in group_by(frames, lambda pair: pair[0])]
    pairs = [(owner, files) for owner, files in pairs if len(files) == 2]
    for name, (owner, files) in zip(_names([owner for owner, _ in pairs], root), pairs, strict=True):
        for case in files:
            case.details.pair, case.details.pair_id = name, fingerprint(owner, *sorted(str(one.image) for one in files))


def _names(paths: list[Path], root: Path | None) -> list[str]:
    """No name is prefixed with a folder above the one that was searched."""
    return layouts.unique_names([path.relative_to(root.parent if root else path.anchor) for path in paths])


def _cases(
    found: list[tuple[Path, Source | DicomStudy]], root: Path, view: str, selection: kinds.Selection | None
) -> list[CaseInput]:
    cases, names = [], _names([path for path, _ in found], root)
    taken = {name.casefold() for name in names}
    for name, (path, source) in zip(names, found, strict=True):
        if not isinstance(source, DicomStudy):
            patient = [kinds.without_kind(part) for part in (*path.parts[:-1], layouts.patient_of(f"x_{path.name}"))]
            cases.append(
                CaseInput(name, source, Details(_named_kind(path, source, root), patient_id=fingerprint(patient)))
            )
            continue
        for suffix, series in source.choose(view, selection):
            case = name + suffix
            while suffix and case.casefold() in taken:
                case += "_1"
            taken.add(case.casefold())
            details = Details(_series_kind(series, root), patient_id=fingerprint(path, source.frames[0].study))
            cases.append(CaseInput(case, series.stack, details, source, name, series))
    return sorted(cases, key=lambda case: case.name)


def _named_kind(path: Path, source: Source, root: Path) -> str | None:
    """The nearest name that tells a kind decides. But a heartbeat, or its ED or ES, is a cine whatever its name."""
    kind = next(filter(None, map(kinds.kind_in_name, reversed(path.relative_to(root.parent).parts))), None)
    if kind == kinds.LATE_ENHANCEMENT and (_owner(source) or count_frames(source) >= _FEWEST_CINE_FRAMES):
        return kinds.CINE
    return kind


def _series_kind(series: Series, root: Path) -> str | None:
    """Anonymisers remove the attributes that show late enhancement, and then only a folder's name may."""
    if not series.stack.slices:
        return None
    if series.kind != kinds.OTHER or series.purpose:
        return series.kind
    folder = Path(os.path.commonpath({image.folder for image in series.stack.frames}))
    return _named_kind(folder, series.stack, root) or series.kind


def _with_series(root: Path, view: str, case: CaseInput, selection: kinds.Selection) -> CaseInput | None:
    if case.study is None:
        return None if layouts.file_of(case.image) else case
    series = case.study.choose(view, selection)[0][1]
    details = replace(case.details, kind=_series_kind(series, root))
    return replace(case, image=series.stack, series=series, details=details)


def _studies(cases: list[CaseInput]) -> list[tuple[DicomStudy, list[tuple[str, Series]]]]:
    """Give each DICOM study with the names and the series of its cases."""
    studies = [(same[0].study, same) for same in group_by(cases, lambda case: id(case.study))]
    return [(study, [(one.name, one.series) for one in same if one.series]) for study, same in studies if study]


def _owner(source: object) -> Path | None:
    image = layouts.file_of(source)
    if image is None or layouts.frame_owner(f"{image.parent.name}_{layouts.stem(image)}") is None:
        return None
    return image.absolute().parent / (layouts.frame_owner(layouts.stem(image)) or "")


def _ed_and_es(frames: list[CaseInput]) -> list[CaseInput]:
    """Of more than two frames, only ``Info.cfg`` can say which they are."""
    if len(frames) == 2:
        return frames
    files = [layouts.file_of(case.image) or Path() for case in frames]
    info = layouts.read_info(files[0])
    endings = tuple(f"frame{info.get(phase, '?').zfill(2)}" for phase in ("ed", "es"))
    return [case for case, file in zip(frames, files, strict=True) if layouts.stem(file).endswith(endings)]


def _read_info(case: CaseInput) -> None:
    info, details = layouts.read_info(file) if (file := layouts.file_of(case.image)) else {}, case.details
    texts = info.get("height", ""), info.get("weight", "")
    details.height_cm, details.weight_kg = (
        float(one) if one.replace(".", "", 1).isdecimal() else None for one in texts
    )
    details.group = details.group or info.get("group") or None
