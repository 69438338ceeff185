"""Finding images with their labels, and splitting them by patient."""

import json
import logging
import os
import re
import unicodedata
from collections import defaultdict
from fnmatch import fnmatch
from operator import itemgetter
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.common.settings import as_path
from custom_components.io.datasets.reviewed import find_reviewed_cases
from custom_components.io.formats.reading import source_files
from custom_components.io.studies import layouts
from custom_components.io.tables import match_key, read_table, read_text

logger = logging.getLogger(__name__)
Item = dict[str, Any]
TRAINING, VALIDATION, TEST = "training", "validation", "test"
_SPLITS = {"train": TRAINING, "val": VALIDATION, "valid": VALIDATION, "testing": TEST}
# Its experts drew no RV, which is therefore unknown and not background.
_EMIDEC = {"mask_coding": "emidec", "labelled": "lv myo infarct no_reflow"}


def find_labelled_cases(
    dataset_dir: object,
    data_list: object = None,
    split_file: object = None,
    folds: int = 5,
    fold: int | None = 4,
    file_pattern: str = "*",
) -> list[Item]:
    """List labelled cases as dictionaries of ``case``, ``image``, ``label``, ``patient``, ``group`` and ``split``.

    Args:
        dataset_dir: a folder in one of the known layouts, a reviewed output folder, or the folder that a data list's
            paths start from.
        data_list: a Decathlon JSON list, or a table with ``image`` and ``label`` columns. Where ``labelled`` names
            the structures that a label holds, the others are unknown.
        split_file: a table with ``patient`` and ``split`` columns. Patients that it lacks are left out.
        folds: where nothing else gives a split, patients are sorted by group and name and dealt into these folds.
        fold: the one that validates, from 0. With None, every patient trains.
        file_pattern: only images whose names match, such as ``*_LGE*``.
    """
    root = as_path(dataset_dir, "dataset_dir")
    items = read_data_list(as_path(data_list, "data_list"), root, ("image", "label")) if data_list else _paired(root)
    reviewed = [] if items or data_list else find_reviewed_cases(root)
    items = [item for item in items or reviewed if fnmatch(item["image"].name.lower(), file_pattern.lower())]
    if not items:
        raise InputError(f"Found no image with a label in {data_list or root}.")
    if reviewed:
        return _reviewed_with_splits(items, split_file, folds, fold)
    paths = [Path(*item["image"].absolute().parts[1:-1], layouts.stem(item["image"])) for item in items]
    for item, name in zip(items, layouts.unique_names(paths), strict=True):
        item["case"] = name
        item["patient"] = item.get("patient") or _patient(item["image"], name, root)
        item["group"] = item.get("group") or layouts.read_info(item["image"]).get("group", "")
    return with_splits(items, split_file, folds, fold)


def _reviewed_with_splits(items: list[Item], split_file: object, folds: int, fold: int | None) -> list[Item]:
    """A lone patient cannot be held out, and training needs something to validate on."""
    items = with_splits(items, split_file, folds, fold)
    if len({item["patient"] for item in items}) != 1 or split_file or fold is None:
        return items
    logger.warning("Only one patient is reviewed, so validation uses the training frames and its Dice is too good.")
    return [{**item, "split": split, "alone": True} for split in (TRAINING, VALIDATION) for item in items]


def with_splits(items: list[Item], split_file: object, folds: int, fold: int | None) -> list[Item]:
    """Give each item its patient's ``split``, and refuse a patient or a file that is in two."""
    if split_file:
        items = _split_by_table(items, as_path(split_file, "split_file"))
    if not any(item.get("split") == VALIDATION for item in items) and not split_file:
        _deal([item for item in items if item.get("split") != TEST], folds, fold)
    refuse_leaks(items)
    return items


def select_split(cases: list[Item], split: str) -> list[Item]:
    """Keep the cases of one split, or ``all`` of them."""
    chosen = [case for case in cases if split in ("all", case["split"])]
    if not chosen:
        raise InputError(f"No patient is in the {split} split. Check split_file, folds and fold, or add patients.")
    return chosen


def _paired(root: Path) -> list[Item]:
    images: dict[str, list[Path]] = defaultdict(list)
    labels: list[Path] = []
    for path in filter(layouts.is_image, layouts.walk(root)):
        if not layouts.is_draft(path, root):
            (labels if layouts.is_mask(path, root) else images[layouts.pairing_key(path)]).append(path)
    pairs = [(image, label) for label in labels if (image := _image_of(label, images[layouts.pairing_key(label)]))]
    items = []
    for same in group_by(pairs, itemgetter(0)):
        for label in _references([label for _, label in same], root):
            folders = {part.lower() for part in label.relative_to(root).parts[:-1]}
            held_out = folders & {"testing", "test", "labelsts"}
            split = TEST if held_out else VALIDATION if "validation" in folders else TRAINING
            own = _EMIDEC if layouts.is_emidec_label(label) else {}
            items.append({"image": same[0][0], "label": label, "split": split, **own})
    return items


def _image_of(label: Path, candidates: list[Path]) -> Path | None:
    shared = [len(os.path.commonpath([label, image])) for image in candidates]
    nearest = [image for image, length in zip(candidates, shared, strict=True) if length == max(shared)]
    if len(nearest) > 1:
        raise InputError(f"The label {label} fits {len(nearest)} images. Pair them in a data_list.")
    return nearest[0] if nearest else None


def _references(masks: list[Path], root: Path) -> list[Path]:
    """Of one image's masks, those that are not called labels may well be a network's predictions."""
    named = [mask for mask in masks if layouts.is_label(mask, root) or layouts.is_emidec_label(mask)]
    if not named and len(masks) > 1:
        raise InputError(f"{masks[0]} and {masks[1]} are masks of one image. Name the true one in a data_list.")
    return named or masks


def read_data_list(path: Path, root: Path, columns: tuple[str, ...]) -> list[Item]:
    """Read a Decathlon list or a table, whose ``columns``, and ``label`` where it is given, name files under root."""
    rows = _decathlon_rows(path) if path.suffix.lower() == ".json" else read_table(path, columns)
    items = []
    for row in rows:
        item: Item = {key: str(row.get(key) or "") for key in ("patient", "group", "phase")}
        item["labelled"] = _words(row.get("labelled") or "")
        keys = (*columns, "label") if row.get("label") else columns
        files = {key: _listed_file(str(row.get(key)), root, path) for key in keys}
        items.append({**item, **files, "split": _split_name(row.get("split") or TRAINING, path)})
    return items


def _words(cell: object) -> str:
    """Give the structures that a cell or a JSON list names, in lower case and apart by spaces."""
    return " ".join(re.findall(r"\w+", str(cell).casefold().replace("-", "_")))


def _listed_file(text: str, root: Path, data_list: Path) -> Path:
    for spelling in (text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)):
        if (file := root / spelling.replace("\\", "/")).is_file():
            return file
    raise InputError(f"{data_list.name} lists {text!r}, which is not a file under {root}.")


def _decathlon_rows(path: Path) -> list[Item]:
    try:
        sections = {name.lower(): rows for name, rows in json.loads(read_text(path)).items()}
        return [
            {**{key.lower(): value for key, value in row.items()}, "split": split}
            for split in (TRAINING, VALIDATION)
            for row in sections.get(split, [])
        ]
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path.name} is not a Decathlon data list: {error}.") from error


def _patient(image: Path, name: str, root: Path) -> str:
    """A file such as ``anna/frame01`` or ``anna/ED`` says nothing of its patient, but its folder does."""
    own = layouts.stem(image)
    if layouts.names_no_patient(own) and image.parent != root:
        return image.parent.name
    # Folders tell ``a/image`` from ``b/image``, but must not hide that ``a/p001_ED`` and ``b/p001_ED`` are one patient.
    return layouts.patient_of(own if layouts.frame_owner(own) or re.search(r"\d\d", own) else name)


def _split_name(text: str, path: Path) -> str:
    split = _SPLITS.get(text.lower(), text.lower())
    if split not in (TRAINING, VALIDATION, TEST):
        raise InputError(f"{path.name} has the split {text!r}; use {TRAINING}, {VALIDATION} or {TEST}.")
    return split


def _split_by_table(items: list[Item], path: Path) -> list[Item]:
    splits: dict[str, str] = {}
    for row in read_table(path, ("patient", "split")):
        split = _split_name(row["split"], path)
        if splits.setdefault(match_key(row["patient"]), split) != split:
            raise InputError(f"{path.name} puts the patient {row['patient']!r} in two splits.")
    patients = {match_key(item["patient"]) for item in items}
    unlisted, absent = sorted(patients - splits.keys()), sorted(splits.keys() - patients)
    if unlisted and absent:
        raise InputError(f"{path.name} names {absent[0]!r}, who was not found, and lacks {unlisted[0]!r}, who was.")
    if unlisted:
        logger.info("Left out %d patients that %s does not list.", len(unlisted), path.name)
    return [{**item, "split": splits[key]} for item in items if (key := match_key(item["patient"])) in splits]


def _deal(items: list[Item], folds: int, fold: int | None) -> None:
    if fold is not None and not 0 <= fold < folds:
        raise InputError(f"The setting fold is {fold}; with {folds} folds it runs from 0 to {folds - 1}.")
    groups = {item["patient"]: item["group"] for item in items}
    patients = sorted(groups, key=lambda patient: (groups[patient], patient))
    validating = set() if fold is None else set(patients[fold::folds] or patients[1:][-1:])
    for item in items:
        item["split"] = VALIDATION if item["patient"] in validating else TRAINING


def refuse_leaks(items: list[Item]) -> None:
    """Raise if a patient of one cohort, or a file of any, is in two splits."""
    seen: dict[object, Item] = {}
    for item in (item for item in items if not item.get("alone")):
        for identity in ((item.get("cohort"), item["patient"].casefold()), source_files(item["image"])[0].resolve()):
            first = seen.setdefault(identity, item)
            if first["split"] != item["split"]:
                raise InputError(
                    f"Patient {item['patient']} is in both {first['split']} ({first['case']}) "
                    f"and {item['split']} ({item['case']})."
                )
