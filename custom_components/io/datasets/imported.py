"""Cases whose masks were made elsewhere: to measure, or to score against references.

Such a case's ``labelled`` holds its ``mask``, and ``mask_only`` if its ``image`` gives no more than the grid.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.common.settings import as_path
from custom_components.io.datasets.cohorts import join_test_set
from custom_components.io.datasets.mask_files import MaskFile, find_mask_files, match_by_name, place_of
from custom_components.io.formats.masks import Coding
from custom_components.io.studies import kinds, layouts
from custom_components.io.studies.cases import Survey, find_cases
from custom_components.io.studies.description import CaseInput
from custom_components.io.studies.manifest import Manifest

_NAMES_SHOWN = 3


def find_masks(masks: object, images: object = None, label_coding: Coding = "acdc", manifest: object = None) -> Survey:
    """List a case for each mask.

    Args:
        masks: a file, a folder, or an output folder.
        images: where their images are. A mask without one is then left out.
        manifest: a table that picks, renames and describes cases.
    """
    survey, cases = _located(find_mask_files(as_path(masks, "masks"), label_coding), images, manifest, "masks")
    survey.cases = [replace(case, labelled={**case.labelled, "mask": file.label}) for file, case in cases]
    return survey


def find_scored_masks(
    sets: Mapping[str, object],
    references: object,
    images: object = None,
    label_coding: Coding = "acdc",
    reference_coding: Coding | None = None,
) -> Survey:
    """List a case for each mask that has a reference.

    Args:
        sets: where the masks of each test set are. One that is None is passed over.
        reference_coding: that of the references, if it is not ``label_coding``.
    """
    found = find_mask_files(as_path(references, "references"), reference_coding or label_coding)
    survey, known = _located(found, images, None, "references")
    survey.cases, given = [], {name: as_path(path, name) for name, path in sets.items() if path is not None}
    for order, (name, path) in enumerate(given.items()):
        masks = find_mask_files(path, label_coding)
        matches = _matched(masks, [(file.place, file.case.name) for file, _ in known], path.is_file(), "reference")
        _note(survey, [one for index, one in enumerate(masks) if index not in matches], "masks", "reference")
        scored, wanted = set(matches.values()), f"mask in {name}" if len(given) > 1 else "mask"
        _note(survey, [one for index, (one, _) in enumerate(known) if index not in scored], "references", wanted)
        for index, other in matches.items():
            reference, case = known[other]
            labelled = {**case.labelled, **reference.label, "mask": masks[index].label}
            survey.cases.append(case := replace(case, details=replace(case.details), labelled=labelled))
            join_test_set(case, name, order, prefixed=len(given) > 1)
    return survey


def _located(
    files: list[MaskFile], images: object, manifest: object, what: str
) -> tuple[Survey, list[tuple[MaskFile, CaseInput]]]:
    """Give each file the case of its image or, without ``images``, its own."""
    if images is None:
        survey = Survey([replace(file.case, labelled={"mask_only": True}) for file in files])
        if manifest:
            table = Manifest(as_path(manifest, "manifest"))
            survey.cases, survey.excluded, survey.absent = table.apply(survey.cases, lambda *_: None)
        by_grid = {file.case.image: file for file in files}
        return survey, [(by_grid[case.image], case) for case in survey.cases]
    root = as_path(images, "images")
    survey = find_cases(root, manifest, kinds.ALL)
    every = [*survey.cases, *survey.excluded]
    matches = _matched(files, [(_place(case, root.resolve()), case.name) for case in every], root.is_file(), "image")
    # The search of the images passes over the very masks that are measured.
    survey.left_out, survey.notes = [], []
    _note(survey, [file for index, file in enumerate(files) if index not in matches], what, "image")
    cases = [(files[index], every[other]) for index, other in matches.items() if other < len(survey.cases)]
    taken = {case for _, case in cases}
    survey.excluded = [case for case in every if case not in taken]
    return survey, cases


def _place(case: CaseInput, root: Path) -> Path:
    """A manifest may have renamed the case, and its masks keep the name of its file or its study."""
    if file := layouts.file_of(case.image):
        return place_of(file, root if root.is_dir() else file.parent)
    return Path(f"{case.study_name}{kinds.CASE_SUFFIXES.get(case.details.kind or '', '')}")


def _matched(files: list[MaskFile], others: Sequence[tuple[Path, str]], named: bool, other: str) -> dict[int, int]:
    """A lone file that was ``named`` as such needs no name in common with a lone other."""
    if named and len(files) == len(others) == 1:
        return {0: 0}
    if matches := match_by_name([(file.place, file.case.name) for file in files], others):
        return matches
    raise InputError(
        f"No mask is named like exactly one {other}: there is {files[0].case.name}, and the {other} {others[0][1]}. "
        "Give both one name, to which a mask may add _seg, _gt, _label or _mask."
    )


def _note(survey: Survey, files: list[MaskFile], what: str, wanted: str) -> None:
    if files:
        text = f"Left out {len(files)} {what}, for want of exactly one {wanted} of their name"
        survey.notes.append(f"{text}.")
        survey.left_out.append(f"{text}, such as {', '.join(file.case.name for file in files[:_NAMES_SHOWN])}.")
