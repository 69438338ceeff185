"""The images that can be shown of an open case."""

import re

import nibabel as nib

from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import read_nifti
from custom_components.io.store.case_folder import IMAGE, MODEL, MODEL_SCAR, NETWORK_SCAR
from custom_components.review.open_case import OpenCase
from custom_components.writers.packed_masks import packed_mask
from custom_components.writers.page_data import LONG_AXES, RESLICE, read_page_data
from custom_components.writers.reslice import resliced
from custom_components.writers.sheets import Layer, case_window, map_window

_QUALITY = 95
_MAP_QUALITY = 88
_NO_MAPS = (IMAGE, MODEL, MODEL_SCAR, NETWORK_SCAR)


def image_layer(one: OpenCase) -> Layer:
    """Give the whole image, in a window that suits the heart."""
    return Layer.of(one.scan.voxels, one.scan.world_from_voxel, case_window(one.case))


def image_sheet(layer: Layer, z: int) -> bytes:
    """Encode a slice finely enough to draw on."""
    if not 0 <= z < layer.voxels.shape[2]:
        raise InputError("The case has no such slice.")
    return layer.sheet(z, _QUALITY)


def other_layers(one: OpenCase) -> list[str]:
    """Name the long axes, the reslice, and the maps beside the mask that lie on its grid."""
    stored, shape = one.stored, one.scan.header.get_data_shape()
    taken = {file.name for file in (*stored.mask_files(), *stored.scar_files(), *map(stored.file, _NO_MAPS))}
    pattern = re.compile(re.escape(stored.name) + r"_(\w+)\.nii\.gz")
    names = [match[1] for file in stored.listing() if file not in taken and (match := pattern.fullmatch(file))]
    long_axes = [LONG_AXES] if stored.file(f"view_{LONG_AXES}.js").exists() else []
    return [*long_axes, *(name for name in names if name == RESLICE or _shape(one, name) == shape)]


def other_layer(one: OpenCase, name: str) -> dict[str, object]:
    """Give a map or the long axes, with their sheets inside."""
    if name == RESLICE or name not in other_layers(one):
        raise InputError("The case has no such map.")
    if name == LONG_AXES:
        return read_page_data(one.stored.file(f"view_{name}.js"))
    scan, heart = read_nifti(one.stored.file(f"{name}.nii.gz")), one.case.heart
    window = map_window(heart.crop(scan.voxels))
    return Layer.of(scan.voxels, one.scan.world_from_voxel, window, heart.box).embedded(_MAP_QUALITY)


def reslice(one: OpenCase) -> dict[str, object]:
    """Give the short-axis stack that was cut from an axial image, with the present mask on it."""
    if RESLICE not in other_layers(one):
        raise InputError("The case has no reslice.")
    case = resliced(one.case, read_nifti(one.stored.file(f"{RESLICE}.nii.gz")))
    image = Layer.of(case.scan.voxels, case.scan.world_from_voxel, case_window(case)).embedded(_QUALITY)
    return {"image": image, "mask": packed_mask(case), "reference": None, "layers": []}


def _shape(one: OpenCase, name: str) -> tuple[int, ...] | None:
    try:
        return nib.load(one.stored.file(f"{name}.nii.gz")).shape  # type: ignore[attr-defined]
    except Exception:  # whatever is wrong with the file, it is no map to offer
        return None
