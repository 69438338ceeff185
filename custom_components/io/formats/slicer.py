"""3D Slicer's ``.seg.nrrd``: named segments, each a value in one layer of the array."""

import re

import numpy as np

from custom_components.anatomy.labels import LabelSet
from custom_components.common.errors import InputError
from custom_components.io.formats.nrrd_format import Nrrd

# What Slicer's default colour table calls the values of a label map that is converted to segments.
_DEFAULT_TABLE = {"tissue": 1, "bone": 2, "skin": 3, "connective_tissue": 4}


def segment_numbers(file: Nrrd) -> list[int]:
    """List the segments that the header describes. A plain label map has none."""
    return sorted({int(match[1]) for key in file.header if (match := re.match(r"Segment(\d+)_", key))})


def merge_segments(file: Nrrd, frames: int, labels: LabelSet) -> np.ndarray:
    """Give (X, Y, Z, frames) classes. A segment's name decides its class, since Slicer renumbers values as it edits."""
    numbers = segment_numbers(file)
    # Files from before Slicer 4.11 give each segment a layer, and no value.
    layers = {
        number: int(file.header.get(f"Segment{number}_Layer", _default_layer(file, number))) for number in numbers
    }
    voxels = _layers_and_frames(file, max(layers.values()) + 1, frames)
    mask = np.zeros((*voxels.shape[:3], voxels.shape[4]), np.uint8)
    described = voxels == 0
    for number in numbers:
        stored, layer = file.header.get(f"Segment{number}_LabelValue"), voxels[:, :, :, layers[number]]
        where = layer != 0 if stored is None else layer == int(stored)
        if not where.any():
            continue
        described[:, :, :, layers[number]] |= where
        name = file.header.get(f"Segment{number}_Name", "")
        unique = int(stored) if stored and voxels.shape[3] == 1 else None
        value = _class_of(name, number, unique, labels)
        if clash := set(np.unique(mask[where]).tolist()) - {0, value}:
            raise InputError(
                f"The segments of {labels.names[min(clash) - 1]} and {labels.names[value - 1]} overlap. "
                "A voxel has one class, so erase the overlap from one of them."
            )
        mask[where] = value
    if not described.all():
        raise InputError("It holds label values that none of its segments has.")
    return mask


def _default_layer(file: Nrrd, number: int) -> int:
    return 0 if f"Segment{number}_LabelValue" in file.header else number


def _layers_and_frames(file: Nrrd, layers: int, frames: int) -> np.ndarray:
    """View the array as (X, Y, Z, layers, frames). Layers come first, unless the header marks a sequence there."""
    voxels = file.voxels
    sequence = [f"axis {axis} index type" in file.header for axis in file.other_axes]
    if voxels.ndim == 3:
        voxels = voxels[..., None, None]
    elif voxels.ndim == 4:
        is_time = sequence[0] or (layers == 1 and voxels.shape[3] == frames)
        voxels = voxels[:, :, :, None] if is_time else voxels[..., None]
    elif sequence[0]:
        voxels = voxels.swapaxes(3, 4)
    if voxels.ndim > 5 or voxels.shape[3] < layers:
        raise InputError("Its segments name other layers than it holds.")
    return voxels


def _class_of(name: str, number: int, stored: int | None, labels: LabelSet) -> int:
    """``stored`` is the segment's value, where there is one layer and so values differ."""
    words = "_".join(re.findall(r"[a-z]+|\d+", name.lower()))
    for structure in labels:
        if words.replace("_", "") in (re.sub("[_ ]", "", text.lower()) for text in (structure.key, structure.title)):
            return structure.value
    if (key := _structure(words)) in labels.names:
        return labels.value(key)
    # A label map that is loaded as a segmentation gets names that end in its values.
    default = re.fullmatch(r"(?:(?:segment|label|(?:.*_)?seg)_)?(\d+)", words)
    unnamed = not words or _DEFAULT_TABLE.get(words, 0) == stored
    value = int(default[1]) if default else stored if unnamed else None
    if value is None or not 0 < value < labels.num_classes:
        raise InputError(
            f"The name of its segment {number + 1} is no class. Name each one of {', '.join(labels.names)}."
        )
    if stored not in (None, value):
        raise InputError(
            f"Its segment {number + 1} is named for label {value} and stored as label {stored}. "
            f"Name each one of {', '.join(labels.names)}."
        )
    return value


def _structure(words: str) -> str:
    rest = set(words.split("_")) - {"of", "heart", "blood", "pool", "bloodpool", "cavity", "endo", "endocardium"}
    sides = {"lv": ({"lv"}, {"left", "ventricle"}, {"left", "ventricular"})}
    sides["rv"] = ({"rv"}, {"right", "ventricle"}, {"right", "ventricular"})
    wall = rest & {"myo", "myocardium", "wall"}
    if wall and rest - wall in (set(), *sides["lv"]):
        return "myo"
    return next((key for key, names in sides.items() if rest in names), "")
