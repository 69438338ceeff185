"""Finding masks that were made elsewhere, and telling by their names which image or reference each belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.io.files import fingerprint
from custom_components.io.formats.masks import Coding
from custom_components.io.store.case_folder import MODEL, SCAR_MASK, CaseFolder
from custom_components.io.store.record import Record
from custom_components.io.store.scans import stored_scan
from custom_components.io.studies import layouts
from custom_components.io.studies.cases import join_pairs
from custom_components.io.studies.description import CaseInput, Details
from custom_components.io.tables import match_key

_BARE_NAMES = ("", "sa", "image", "img")


@dataclass(eq=False)
class MaskFile:
    """A mask on disk.

    Attributes:
        place: see :func:`place_of`.
        case: it as a case with no image. Its ``image`` is a file that gives the grid.
        label: its file and how to read it, as :func:`read_label` takes them.
    """

    place: Path
    case: CaseInput
    label: dict[str, Any]


def find_mask_files(root: Path, label_coding: Coding) -> list[MaskFile]:
    """List the masks in a folder, which may hold their images too, or else those that count in an output folder."""
    if not root.exists():
        raise InputError(f"There is no file or folder {root}.")
    root = root.resolve()
    folder, files = root if root.is_dir() else root.parent, list(filter(layouts.is_image, layouts.walk(root)))
    files = [file for file in files if layouts.is_label(file, folder)] or files
    files = [file for file in files if not layouts.is_draft(file, folder)]
    if found := _stored(root) or _plain(files, folder, label_coding):
        return found
    raise InputError(f"Found no mask in {root}.")


def place_of(file: Path, root: Path) -> Path:
    """Give the path that an image and its masks share. A name that tells no patient is prefixed with its folder's.

    >>> [place_of(Path(name), Path()).name for name in ("P1_seg.nii", "P1_0000.nii", "P1/ED_gt.nii", "P1/mask.nii")]
    ['P1', 'P1', 'P1_ED', 'P1']
    """
    name = _without_label_word(file)
    if file.parent == root:
        return file.with_name(name or layouts.stem(file))
    if name.casefold() in _BARE_NAMES:
        return file.parent
    return file.with_name(f"{file.parent.name}_{name}" if layouts.names_no_patient(name) else name)


def match_by_name(first: Sequence[tuple[Path, str]], second: Sequence[tuple[Path, str]]) -> dict[int, int]:
    """Map indices of (place, case name) in ``first`` to those in ``second``, where each is the other's one best fit.

    Of several with one name, that with most folders in common fits best.
    """
    ahead, back = _best_fits(first, second), _best_fits(second, first)
    return {index: other for index, other in ahead.items() if back.get(other) == index}


def _best_fits(first: Sequence[tuple[Path, str]], second: Sequence[tuple[Path, str]]) -> dict[int, int]:
    by_name, best = defaultdict(set), {}
    for index, (place, name) in enumerate(second):
        for key in (place.name, name):
            by_name[match_key(key)].add(index)
    for index, (place, name) in enumerate(first):
        named = by_name[match_key(place.name)] | by_name[match_key(name)]
        shared = {other: len(set(place.parts) & set(second[other][0].parts)) for other in named}
        most = max(shared.values(), default=0)
        if len(nearest := [other for other in named if shared[other] == most]) == 1:
            best[index] = nearest[0]
    return best


def _without_label_word(file: Path) -> str:
    stem, key = layouts.stem(file), layouts.pairing_key(file)
    start = stem.casefold().find(key)
    return stem[start : start + len(key)] if start >= 0 else key


def _plain(files: list[Path], root: Path, label_coding: Coding) -> list[MaskFile]:
    places = [place_of(file, root) for file in files]
    names = layouts.unique_names([place.relative_to(root.parent) for place in places])
    cases = [CaseInput(name, place.with_name(f"{place.name}.nii")) for name, place in zip(names, places, strict=True)]
    # ED and ES are told by the names that their images would have.
    join_pairs(cases, root)
    for case, file, place in zip(cases, files, places, strict=True):
        case.image, case.details.patient_id = file, fingerprint(place.parent, layouts.patient_of(place.name))
    return [
        MaskFile(place, case, {"label": case.image, "label_coding": label_coding})
        for place, case in zip(places, cases, strict=True)
    ]


def _stored(root: Path) -> list[MaskFile]:
    folders = [CaseFolder(root, path.name) for path in sorted(root.glob("*/"))]
    return [
        _stored_mask(stored, record)
        for stored in folders
        if (record := stored.record()) and record.mask_sha256 and not record.excluded and stored.mask_files()
    ]


def _stored_mask(stored: CaseFolder, record: Record) -> MaskFile:
    file, *others = stored.mask_files()
    if others:
        file = stored.read_mask(record, stored_scan(stored, record, None), record.labels).file
    label: dict[str, Any] = {"label": file, "mask_coding": {one.value: one.key for one in record.labels}}
    label |= {"scar": stored.file(SCAR_MASK)} if record.scar_sha256 and stored.file(SCAR_MASK).exists() else {}
    details: Details = replace(record.details, test_set=None, test_set_order=0)
    grid = stored.file(MODEL) if stored.file(MODEL).exists() else file
    return MaskFile(stored.path, CaseInput(stored.name, grid, details), label)
