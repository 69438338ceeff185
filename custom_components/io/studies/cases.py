"""Finding the cases in a folder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.common.settings import as_path
from custom_components.io.formats.reading import Source
from custom_components.io.studies import kinds, layouts
from custom_components.io.studies.classification import Series
from custom_components.io.studies.dicom import note_images
from custom_components.io.studies.manifest import Manifest
from custom_components.io.studies.omissions import Omissions
from custom_components.io.studies.search import search
from custom_components.io.studies.series_selection import DicomStudy

Item = dict[str, Any]
# While a survey is made, the item of a DICOM case holds its study and its series under these keys.
_STUDY, _SERIES = "_study", "_series"


@dataclass
class Survey:
    """What a folder holds.

    Attributes:
        cases: dictionaries of ``case``, ``image`` and ``kind``, which is None unless DICOM headers tell it. Where
            known, also ``study``, ``plane``, ``pair``, ``group``, ``height_cm`` and ``weight_kg``.
            A manifest adds ``columns`` and, where it gives them, ``ed_frame``, ``es_frame``, ``series``, ``renamed``.
        left_out: a line for each kind of file that is no case.
        excluded: the cases that were found, and that the manifest does not list.
        series: a line for each DICOM series, saying what it was taken for and which case uses it.
        root: the file or folder that was searched.
    """

    cases: list[Item]
    left_out: list[str]
    excluded: list[Item] = field(default_factory=list)
    series: list[str] = field(default_factory=list)
    root: Path | None = None

    def shard(self, index: int, count: int) -> list[Item]:
        """Give the cases of one of ``count`` processes."""
        if not 0 <= index < min(count, len(self.cases)):
            raise InputError(f"The setting shard is {index}; it runs from 0 to {min(count, len(self.cases)) - 1}.")
        return self.cases[index::count]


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
    private = bool(table and table.renames)
    given = as_path(dataset_dir, "dataset_dir")
    if not given.exists():
        raise InputError(f"There is no file or folder {given}. Set dataset_dir.")
    root = given.resolve() if given.is_dir() else given.absolute()
    folder = root if root.is_dir() else root.parent
    omissions = Omissions()
    found = search(root, omissions)
    if not found:
        where = "dataset_dir" if private else root.name
        lines = omissions.lines(folder, private=private)[:5]
        raise InputError(" ".join([f"Found no NIfTI, NRRD, MetaImage, PAR/REC or DICOM image in {where}.", *lines]))
    cases = everything = with_pairs(_cases(found, folder, view, selection), folder)
    if table:
        cases = table.apply(everything, lambda case, selection: _with_series(case, view, selection))
    lines = _describe_studies(cases, omissions)
    left_out = omissions.lines(folder, private=private)
    excluded = [case for case in everything if table and case["case"] not in table.listed]
    if excluded:
        left_out.append(f"Left out {len(excluded)} cases: not in the manifest.")
    return Survey(_public(cases), left_out, _public(excluded), lines, root)


def every_source(location: Path) -> list[Source]:
    """List all that a search could take from a file or folder, with every series of each study."""
    sources: list[Source] = []
    for _, item in search(location, Omissions()):
        sources += item.every_stack() if isinstance(item, DicomStudy) else [item]
    return sources


def with_pairs(cases: list[Item], root: Path | None = None) -> list[Item]:
    """Give the ED and ES files of a patient a common ``pair`` name, and add what ``Info.cfg`` says of them."""
    cases = [{**_from_info(case["image"]), **case} for case in cases]
    frames = [(owner, case) for case in cases if (owner := _owner(case["image"]))]
    pairs = [(same[0][0], _ed_and_es([case for _, case in same])) for same in group_by(frames, lambda pair: pair[0])]
    pairs = [(owner, files) for owner, files in pairs if len(files) == 2]
    for name, (_, files) in zip(_names([owner for owner, _ in pairs], root), pairs, strict=True):
        for case in files:
            case["pair"] = name
    return cases


def _names(paths: list[Path], root: Path | None) -> list[str]:
    """No name is led by a folder above the one that was searched."""
    return layouts.unique_names([path.relative_to(root.parent if root else path.anchor) for path in paths])


def _cases(
    found: list[tuple[Path, Source | DicomStudy]], root: Path, view: str, selection: kinds.Selection | None
) -> list[Item]:
    cases: list[Item] = []
    names = _names([path for path, _ in found], root)
    taken = {name.casefold() for name in names}
    for name, (_, item) in zip(names, found, strict=True):
        if not isinstance(item, DicomStudy):
            cases.append({"case": name, "image": item, "kind": None})
            continue
        for suffix, series in item.choose(view, selection):
            case = name + suffix
            while suffix and case.casefold() in taken:
                case += "_1"
            taken.add(case.casefold())
            cases.append({"case": case, "study": name, _STUDY: item, **_series_keys(series)})
    return sorted(cases, key=lambda case: case["case"])


def _series_keys(series: Series) -> Item:
    kind, plane = (series.kind, series.plane) if series.stack.slices else (None, None)
    return {"image": series.stack, "kind": kind, "plane": plane, _SERIES: series}


def _with_series(case: Item, view: str, selection: kinds.Selection) -> Item | None:
    if _STUDY not in case:
        return None if layouts.file_of(case["image"]) else case
    return {**case, **_series_keys(case[_STUDY].choose(view, selection)[0][1])}


def _describe_studies(cases: list[Item], omissions: Omissions) -> list[str]:
    lines = []
    for same in group_by((case for case in cases if _STUDY in case), lambda case: id(case[_STUDY])):
        study, chosen = same[0][_STUDY], [(case["case"], case[_SERIES]) for case in same]
        lines += study.describe(same[0]["study"], chosen)
        note_images(study.omitted(chosen), omissions)
    return lines


def _public(cases: Iterable[Item]) -> list[Item]:
    return [{key: value for key, value in case.items() if key not in (_STUDY, _SERIES)} for case in cases]


def _owner(source: object) -> Path | None:
    if (image := layouts.file_of(source)) is None:
        return None
    owner = layouts.frame_owner(f"{image.parent.name}_{layouts.stem(image)}")
    if owner is None:
        return None
    own = layouts.frame_owner(layouts.stem(image))
    return image.absolute().parent / own if own else image.absolute().parent


def _ed_and_es(frames: list[Item]) -> list[Item]:
    """Of more than two frames, only ``Info.cfg`` can say which they are."""
    if len(frames) == 2:
        return frames
    files = [layouts.file_of(case["image"]) or Path() for case in frames]
    info = layouts.read_info(files[0])
    endings = tuple(f"frame{info.get(phase, '?').zfill(2)}" for phase in ("ed", "es"))
    return [case for case, file in zip(frames, files, strict=True) if layouts.stem(file).endswith(endings)]


def _from_info(source: object) -> Item:
    info = layouts.read_info(file) if (file := layouts.file_of(source)) else {}
    given = {"height_cm": info.get("height", ""), "weight_kg": info.get("weight", "")}
    body = {key: float(text) for key, text in given.items() if text.replace(".", "", 1).isdecimal()}
    return {**body, "group": info["group"]} if info.get("group") else body
