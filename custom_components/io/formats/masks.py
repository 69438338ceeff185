"""Reference labels and corrected masks: brought to the project's coding and checked against their image."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from nibabel.orientations import aff2axcodes

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.roles import wall_and_cavity
from custom_components.common.errors import InputError
from custom_components.geometry.grids import as_stack, reorient
from custom_components.io.formats.nrrd_format import as_scan, load_nrrd
from custom_components.io.formats.reading import explaining_damage, read_scan
from custom_components.io.formats.scan import Scan
from custom_components.io.formats.slicer import merge_segments, segment_numbers

CODINGS = {
    "acdc": {1: "rv", 2: "myo", 3: "lv"},
    "mnms": {1: "lv", 2: "myo", 3: "rv"},
    "emidec": {1: "lv", 2: "myo", 3: "infarct", 4: "no_reflow"},
    "mscmrseg": {600: "rv", 200: "myo", 500: "lv"},
}
Coding = str | Mapping[Any, Any]
_TOLERANCE_VOXELS, _TOLERANCE_VALUE = 0.2, 0.05


def read_reference(
    source: Path | Scan, image: Scan, label_coding: Coding = "acdc", labels: LabelSet | None = None
) -> np.ndarray:
    """Read a label, a file or in memory, as uint8 (X, Y, Z, frames) on its image's grid. No error names the file.

    Args:
        label_coding: a name in ``CODINGS``, or a map from the file's values to classes, by value or by name.
    """
    labels = labels or LabelSet()
    with _about("label file"):
        label = source if isinstance(source, Scan) else read_scan(source)
        coding, values = _classes_by_value(label_coding, labels), _whole(label.voxels)
        mask = _on_grid(_recode(_from_one_hot(values, image), coding, labels), _affines(label), image)
    _check_anatomy(as_stack(mask, image.world_from_voxel)[0], coding, labels)
    return mask


def read_mask(path: Path, image: Scan, labels: LabelSet) -> np.ndarray:
    """Read one of the project's own masks, as a viewer may have saved it, on its image's grid.

    Of the image, only the shape, the header and the affine are used. No error names the file, which a reader may have
    called after the patient.
    """
    with _about("saved mask"):
        return _read_mask(path, image, labels)


def _read_mask(path: Path, image: Scan, labels: LabelSet) -> np.ndarray:
    with explaining_damage():
        file = load_nrrd(path) if path.suffix.lower() in (".nrrd", ".nhdr") else None
        segments = merge_segments(file, image.voxels.shape[3], labels) if file and segment_numbers(file) else None
        if segments is None:
            label = as_scan(file) if file else read_scan(path)
    if file and segments is not None:
        return _on_grid(segments, [file.world_from_voxel], image, cropped=True)
    values = _whole(label.voxels)
    if values.min() < 0 or values.max() >= labels.num_classes:
        raise InputError(f"It holds values other than the labels 0 to {labels.num_classes - 1}.")
    return _on_grid(values.astype(np.uint8), _affines(label), image)


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The {what} cannot be used. {error}") from None


def _whole(voxels: np.ndarray) -> np.ndarray:
    """A file that stores labels with a scale factor gives 0.9882 for 1."""
    if voxels.dtype.kind != "f":
        return voxels
    whole = voxels.round()
    if not (np.abs(voxels - whole) <= _TOLERANCE_VALUE).all():
        raise InputError(
            "It holds values other than whole numbers, as after smoothing or linear interpolation. "
            "Resample labels by nearest neighbour."
        )
    return whole


def _from_one_hot(values: np.ndarray, image: Scan) -> np.ndarray:
    """A heart overlaps itself from frame to frame, and the channels of one-hot labels never do."""
    if values.shape[3] == 1 or values.min() != 0 or values.max() != 1:
        return values
    held = values.sum(axis=3, keepdims=True)
    if held.max() > 1 or np.count_nonzero(values.any(axis=(0, 1, 2))) < 2:
        return values
    if image.voxels.shape[3] > 1:
        raise InputError("It is one-hot, with a channel for each class. Save it with one value for each class.")
    has_background = held.all()
    return (values.argmax(axis=3, keepdims=True) + (0 if has_background else 1)) * (held > 0)


def _classes_by_value(label_coding: Coding, labels: LabelSet) -> dict[int, int]:
    coding = CODINGS.get(label_coding.lower()) if isinstance(label_coding, str) else label_coding
    if not isinstance(coding, Mapping) or not all(str(stored).lstrip("-").isdecimal() for stored in coding):
        raise InputError(
            f"label_coding is {label_coding!r}; use one of {', '.join(CODINGS)}, or a map from values to classes."
        )
    return {int(stored): int(to) if str(to).isdecimal() else labels.nearest(to) for stored, to in coding.items()}


def _recode(values: np.ndarray, coding: dict[int, int], labels: LabelSet) -> np.ndarray:
    mask, known = np.zeros_like(values, dtype=np.uint8), values == 0
    for stored, value in coding.items():
        if (where := values == stored).any():
            if value >= labels.num_classes:
                raise InputError(f"label_coding maps {stored} to no class. The classes are {', '.join(labels.names)}.")
            mask[where] = value
            known |= where
    if not known.all():
        unknown = np.unique(values[~known])[:5].tolist()
        mapped = ", ".join(
            f"{old} {labels.names[new - 1]}" for old, new in coding.items() if 0 < new < labels.num_classes
        )
        raise InputError(
            f"It holds the label values {unknown}, which the setting label_coding does not map. It maps {mapped}."
        )
    return mask


def _affines(scan: Scan) -> list[np.ndarray]:
    """List where tools may place a file: some trust ACDC's sform, some its pixdim, and ITK may take the qform."""
    qform = [scan.header.get_qform()] if scan.header["qform_code"] and scan.header["sform_code"] else []
    return [scan.header.get_best_affine(), scan.world_from_voxel, *qform]


def _on_grid(mask: np.ndarray, affines: list[np.ndarray], image: Scan, *, cropped: bool = False) -> np.ndarray:
    """Accept the image's own grid in any axis order, to within rounding. A cropped mask may have another extent."""
    shape = image.voxels.shape
    if mask.shape[3] != shape[3]:
        raise InputError(
            f"It is on another grid than its image: it has {mask.shape[3]} frames, and the image "
            f"{shape[3]}. Save every frame in one file."
        )
    for world_from_mask, world_from_image in product(affines[:2], _affines(image)):
        aligned = _aligned(mask, np.linalg.solve(world_from_image, world_from_mask))
        if aligned is None:
            continue
        turned, start = aligned
        if turned.shape == shape and not start.any():
            return np.asfortranarray(turned)
        if cropped:
            return _pasted(turned, start, shape)
    own, wanted = _grid(mask.shape, affines[:2][-1]), _grid(shape, image.world_from_voxel)
    differing = " and ".join(key for key in own if own[key] != wanted[key]) or "tilt"
    first, second = (", ".join(f"{key} {text}" for key, text in grid.items()) for grid in (own, wanted))
    raise InputError(
        f"It is on another grid than its image: they differ in {differing}. It has {first}. The image has {second}."
    )


def _grid(shape: tuple[int, ...], world_from_voxel: np.ndarray) -> dict[str, str]:
    return {
        "shape": " x ".join(map(str, shape[:3])),
        "spacing": " x ".join(f"{side:.4g}" for side in voxel_sizes(world_from_voxel)) + " mm",
        "axis directions": "".join(code or "?" for code in aff2axcodes(world_from_voxel)),
        "origin": f"({', '.join(f'{place:z.1f}' for place in world_from_voxel[:3, 3])}) mm",
    }


def _aligned(mask: np.ndarray, image_from_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Give the mask in the image's axis order and its first voxel's index there, if their voxels coincide."""
    whole = image_from_mask.round()
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(mask.shape[:3]) - 1)
    if not np.array_equal(whole[:3, :3] @ whole[:3, :3].T, np.eye(3)):
        return None
    if np.abs(apply_affine(image_from_mask, corners) - apply_affine(whole, corners)).max() > _TOLERANCE_VOXELS:
        return None
    axes = np.abs(whole[:3, :3]).argmax(axis=0)
    turned, image_from_turned = reorient(mask, whole, np.column_stack([axes, whole[axes, range(3)]]))
    return turned, image_from_turned[:3, 3].round().astype(int)


def _pasted(crop: np.ndarray, start: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    low, high = np.clip(start, 0, shape[:3]), np.clip(start + crop.shape[:3], 0, shape[:3])
    inside = crop[tuple(map(slice, np.maximum(low - start, 0), np.maximum(high - start, 0), strict=True))]
    if np.count_nonzero(inside) < np.count_nonzero(crop):
        raise InputError("It is on another grid than its image: its segments reach outside the image.")
    whole = np.zeros(shape, np.uint8, order="F")
    whole[tuple(map(slice, low, high, strict=True))] = inside
    return whole


def _check_anatomy(frames: np.ndarray, coding: dict[int, int], labels: LabelSet) -> None:
    """Raise if the first drawn frame of (X, Y, Z, frames) has rings, but not of wall around the LV."""
    stack = next((frame for frame in np.moveaxis(frames, 3, 0) if frame.any()), frames[..., 0])
    scar = (labels.myo, labels.value("infarct"))
    if labels.lv not in stack and scar[1] in stack:
        whole_wall = np.where(stack == labels.value("no_reflow"), np.uint8(labels.myo), stack)
        if wall_and_cavity(whole_wall, scar) == scar:
            example = str({str(one.value): one.key for one in labels})
            raise InputError(f"The wall is a ring around the infarct. Set label_coding to a map, such as {example!r}.")
    names = {labels.myo: "myo", labels.lv: "lv", labels.rv: "rv"}
    found = wall_and_cavity(stack, list(names)) if len(names) == 3 else None
    if found in (None, (labels.myo, labels.lv)):
        return
    true = dict.fromkeys(names, "rv") | dict(zip(found or (), ("myo", "lv"), strict=True))
    fitting = {
        old: true.get(new) or labels.names[new - 1] for old, new in coding.items() if new and (stack == new).any()
    }
    named = next((name for name, known in CODINGS.items() if fitting.items() <= known.items()), None)
    raise InputError(
        "The labels do not fit the anatomy, in which the wall is a ring around the LV. "
        f"Set label_coding to {named or repr(str({str(old): name for old, name in fitting.items()}))}, which fits it."
    )
