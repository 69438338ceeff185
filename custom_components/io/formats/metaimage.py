"""MetaImage files, through ITK."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from custom_components.common.errors import InputError
from custom_components.io.formats.scan import NOT_GREY_LEVELS, RAS_FROM_LPS, Scan, check_affine, check_size, make_header

# ITK loads its modules on first use, which is not safe from two threads.
_LOCK = threading.Lock()


def read_metaimage(path: Path) -> Scan:
    """Read a 2D, 3D or 4D file. Frames may be a fourth axis or a list in each voxel."""
    import itk  # noqa: PLC0415 - costs seconds, which the other formats need not pay

    with _LOCK:
        reader = itk.MetaImageIO.New()
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        shape, world_from_voxel = _grid(reader)
        dimensions, components = reader.GetNumberOfDimensions(), reader.GetNumberOfComponents()
        kind = itk.VectorImage if components > 1 else itk.Image
        pipeline = itk.ImageFileReader[kind[itk.F, dimensions]].New(FileName=str(path), ImageIO=reader)
        pipeline.Update()
        array = itk.array_from_image(pipeline.GetOutput())
    voxels = (np.moveaxis(array, -1, 0) if components > 1 else array).T.reshape(shape, order="F")
    interval = reader.GetSpacing(3) if dimensions == 4 else 1.0
    return Scan(voxels, world_from_voxel, make_header(world_from_voxel, shape, interval))


def _grid(reader: Any) -> tuple[tuple[int, ...], np.ndarray]:
    dimensions, components = reader.GetNumberOfDimensions(), reader.GetNumberOfComponents()
    colour = "rgb" in reader.GetPixelTypeAsString(reader.GetPixelType())
    if colour or not 2 <= dimensions <= (4 if components == 1 else 3):
        raise InputError(NOT_GREY_LEVELS)
    sizes = [*(reader.GetDimensions(axis) for axis in range(dimensions)), 1, 1]
    shape = (*sizes[:3], sizes[3] * components)
    check_size(shape)
    lps_from_voxel, spatial = np.eye(4), min(dimensions, 3)
    for axis in range(spatial):
        lps_from_voxel[:spatial, axis] = np.array(reader.GetDirection(axis))[:spatial] * reader.GetSpacing(axis)
        lps_from_voxel[axis, 3] = reader.GetOrigin(axis)
    if not all(reader.GetSpacing(axis) for axis in range(spatial)):
        raise InputError("The header gives a voxel size of 0 in ElementSpacing.")
    check_affine(lps_from_voxel)
    return shape, RAS_FROM_LPS @ lps_from_voxel
