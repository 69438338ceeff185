"""Other libraries' images as scans."""

import nibabel as nib
import numpy as np
import torch
from monai.data import MetaTensor
from numpy.typing import ArrayLike

from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import nifti_scan, stack_shape
from custom_components.io.formats.scan import Scan, check_affine, check_size, make_header


def as_scan(image: object, affine: ArrayLike | None = None) -> Scan:
    """Copy a nibabel image, a ``MetaTensor``, or an (X, Y, Z) or (X, Y, Z, frames) array with its affine to RAS mm."""
    if isinstance(image, nib.Nifti1Pair) and affine is None:
        return nifti_scan(np.array(image.dataobj).reshape(stack_shape(image.header), order="F"), image.header.copy())
    if isinstance(image, nib.spatialimages.SpatialImage):
        return as_scan(np.asarray(image.dataobj), image.affine if affine is None else affine)
    if isinstance(image, MetaTensor):
        own = image.affine.cpu().numpy() if _has_affine(image) else None
        return as_scan(_frames_last(image), own if affine is None else affine)
    if isinstance(image, torch.Tensor):
        image = image.detach().cpu().float().numpy()
    if not isinstance(image, np.ndarray) or image.ndim not in (3, 4) or image.dtype.kind not in "iuf":
        raise InputError("Give a path, a nibabel image, a MetaTensor, or a 3D or 4D array of grey levels.")
    if affine is None or np.shape(affine) != (4, 4):
        raise InputError("Volumes need the voxels' size. Give affine, the 4 x 4 matrix from indices to RAS mm.")
    voxels, world_from_voxel = np.array(image if image.ndim == 4 else image[..., None]), np.array(affine, float)
    check_size(voxels.shape)
    check_affine(world_from_voxel)
    return Scan(voxels, world_from_voxel, make_header(world_from_voxel, voxels.shape))


def as_mask(mask: object, image: Scan) -> Scan:
    """Copy labels as :func:`as_scan` does. Those without a geometry of their own lie on the image's grid."""
    placed = isinstance(mask, nib.spatialimages.SpatialImage) or _has_affine(mask)
    return as_scan(mask, None if placed else image.world_from_voxel)


def _has_affine(image: object) -> bool:
    """The identity is what a MetaTensor has when it was given none."""
    return isinstance(image, MetaTensor) and not np.array_equal(image.affine.cpu(), np.eye(4))


def _frames_last(image: MetaTensor) -> torch.Tensor:
    """MONAI's tensors have their channels first, except as ``LoadImage`` leaves them."""
    loaded = tuple(np.ravel(image.meta.get("spatial_shape", ())).tolist())
    as_loaded = image.ndim != 4 or tuple(image.shape[:3]) == loaded != tuple(image.shape[1:])
    return image.as_tensor() if as_loaded else image.as_tensor().movedim(0, -1)
