"""Finding the axial and the short-axis stack of each study."""

import logging
import re
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.common.settings import as_path
from custom_components.io.datasets.labelled import Item, find_labelled_cases, read_data_list, with_splits
from custom_components.io.formats.split import SplitImage
from custom_components.io.studies import kinds, layouts
from custom_components.io.studies.cases import find_cases

logger = logging.getLogger(__name__)
_VIEW = re.compile(r"(?:^|[_\-. ])(?:(?P<axial>ax|axial|tra)|sa|sax)(?=$|[_\-. ])", re.IGNORECASE)


def find_pairs(
    dataset_dir: object, data_list: object = None, split_file: object = None, folds: int = 4, fold: int | None = 3
) -> list[Item]:
    """List pairs as dictionaries of ``case``, ``image`` (the axial stack), ``sax``, ``patient`` and ``split``.

    In a folder, two files pair if their names differ only in the word ``ax``, ``axial`` or ``tra`` against ``sa``
    or ``sax``, and a DICOM study pairs its own stacks. A data list has the columns ``axial`` and ``sax``.
    The other arguments are those of :func:`find_labelled_cases`.
    """
    items = _pairs(as_path(dataset_dir), data_list)
    if not items:
        raise InputError(
            f"Found no pair of an axial and a short-axis stack in {data_list or dataset_dir}. "
            "Name the files like a_ax.nii.gz and a_sax.nii.gz, or pair them in a data_list."
        )
    return with_splits(items, split_file, folds, fold)


def find_axial_cases(dataset_dir: object, data_list: object = None, **settings: Any) -> list[Item]:
    """List labelled cases. Those that are the axial half of a pair take its ``sax`` and its split.

    So a fold never scores a heart that it trained on, even if only some pairs have labels.
    """
    root = as_path(dataset_dir)
    if data_list:
        return [pair for pair in find_pairs(root, data_list, **_splitting(settings)) if pair.get("label")]
    if not _pairs(root, None):
        return find_labelled_cases(root, **settings)
    pairs = {
        pair["image"].resolve(): pair
        for pair in find_pairs(root, **_splitting(settings))
        if isinstance(pair["image"], Path)
    }
    labelled = find_labelled_cases(root, file_pattern=settings.get("file_pattern", "*"))
    return [{**case, **pairs[case["image"].resolve()]} for case in labelled if case["image"].resolve() in pairs]


def _splitting(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "file_pattern"}


def _pairs(root: Path, data_list: object) -> list[Item]:
    if data_list:
        rows = read_data_list(as_path(data_list), root, ("axial", "sax"))
        return _named([{**row, "image": row["axial"]} for row in rows])
    cases = find_cases(root, view=kinds.AXIAL).cases
    pairs: list[Item] = []
    alone = []
    files = [case.image for case in cases if isinstance(case.image, Path)]
    # The files of a cine's frames pair one by one.
    split = [case.image for case in cases if isinstance(case.image, SplitImage)]
    files += [file for image in split if len(image.parts) == 1 for file in image.files]
    for same in group_by((file for file in files if _VIEW.search(layouts.stem(file))), _without_view):
        views = {bool(match["axial"]): file for file in same if (match := _VIEW.search(layouts.stem(file)))}
        if len(same) == len(views) == 2:
            pairs.append({"image": views[True], "sax": views[False]})
        else:
            alone.append(_without_view(same[0]).name)
    pairs = _named(pairs)
    studies = [case for case in cases if case.study]
    short = {case.name: case for case in find_cases(root).cases} if studies else {}
    for case in studies:
        sax = short[case.name]
        if case.series and sax.series and (case.series.plane, sax.series.plane) == (kinds.AXIAL, kinds.SHORT_AXIS):
            pairs.append({"case": case.name, "image": case.image, "sax": sax.image, "patient": case.name, "group": ""})
        else:
            alone.append(case.name)
    if pairs and alone:
        logger.info("Left out, for want of one axial and one short-axis stack: %s.", ", ".join(alone))
    return pairs


def _without_view(file: Path) -> Path:
    return file.absolute().parent / _VIEW.sub("", layouts.stem(file)).lstrip("_-. ")


def _named(pairs: list[Item]) -> list[Item]:
    """A name that says only the phase, such as ``anna/ax_ED``, takes its patient from the folder."""
    paths = [Path(*_without_view(pair["image"]).parts[1:]) for pair in pairs]
    owners = [
        path.parent if layouts.names_no_patient(path.name) else path.with_name(layouts.patient_of(path.name))
        for path in paths
    ]
    distinct = sorted(set(owners))
    patients = dict(zip(distinct, layouts.unique_names(distinct), strict=True))
    return [
        {**pair, "case": name, "patient": pair.get("patient") or patients[owner], "group": pair.get("group", "")}
        for pair, name, owner in zip(pairs, layouts.unique_names(paths), owners, strict=True)
    ]
