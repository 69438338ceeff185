"""The images that can be shown of an open case."""

import re

import nibabel as nib

from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import read_nifti
from custom_components.io.store.case_folder import IMAGE, MODEL
from custom_components.review.open_case import OpenCase
from custom_components.writers.page_data import RESLICE
from custom_components.writers.sheets import Layer, image_window, map_window

_QUALITY = 95
_MAP_QUALITY = 88


def image_layer(one: OpenCase) -> Layer:
    """Give the whole image, in a window that suits the heart."""
    heart = one.case.heart
    return Layer.of(one.scan.voxels, one.scan.world_from_voxel, image_window(heart.image, heart.mask))


def image_sheet(layer: Layer, z: int) -> bytes:
    """Encode a slice finely enough to draw on."""
    if not 0 <= z < layer.voxels.shape[2]:
        raise InputError("The case has no such slice.")
    return layer.sheet(z, _QUALITY)


def other_layers(one: OpenCase) -> list[str]:
    """Name the reslice, and the maps beside the mask that lie on its grid."""
    stored, shape = one.stored, one.scan.header.get_data_shape()
    taken = {file.name for file in (*stored.mask_files(), stored.file(IMAGE), stored.file(MODEL))}
    pattern = re.compile(re.escape(stored.name) + r"_(\w+)\.nii\.gz")
    names = [match[1] for file in stored.listing() if file not in taken and (match := pattern.fullmatch(file))]
    return [name for name in names if name == RESLICE or _shape(one, name) == shape]


def other_layer(one: OpenCase, name: str) -> dict[str, object]:
    """Give one of those, with its sheets inside."""
    if name not in other_layers(one):
        raise InputError("The case has no such map.")
    scan = read_nifti(one.stored.file(f"{name}.nii.gz"))
    if name == RESLICE:
        return Layer.of(scan.voxels, scan.world_from_voxel, image_window(scan.voxels)).embedded(_QUALITY)
    heart = one.case.heart
    window = map_window(heart.crop(scan.voxels))
    return Layer.of(scan.voxels, one.scan.world_from_voxel, window, heart.box).embedded(_MAP_QUALITY)


def _shape(one: OpenCase, name: str) -> tuple[int, ...] | None:
    try:
        return nib.load(one.stored.file(f"{name}.nii.gz")).shape  # type: ignore[attr-defined]
    except Exception:  # whatever is wrong with the file, it is no map to offer
        return None
