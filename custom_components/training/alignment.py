"""Making two stacks of one heart agree in phase and in position, from their images alone."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from custom_components.common.errors import InputError
from custom_components.geometry.rigid import affine_from
from custom_components.geometry.volume import Grid, Volume

_SPACING_MM = 4.0
_SIDE = 40
_IN_PLACE = 0.93
_ALIKE = 0.5
_FEWEST_VOXELS = 4000
_FURTHEST_MM = 45.0


def extreme_phases(cine: Volume, centre_mm: Tensor) -> tuple[int, int]:
    """Give the ED and ES frames of a bright-blood cine: where the most changing voxels are brightest and darkest."""
    near = cine.coarsened(_SPACING_MM).on(_cube(centre_mm)).flatten(1)
    change = near.std(0)
    blood = near[:, change >= change.quantile(0.97)].mean(1)
    return int(blood.argmax()), int(blood.argmin())


def align(sax: Volume, axial: Volume) -> Tensor:
    """Give the (4, 4) world motion that puts the short-axis stack on the axial one, around the former's centre.

    Raises:
        InputError: the two do not show one heart within 45 mm.
    """
    cube = _cube(sax.grid.centre_mm)
    sax, axial = (_with_coverage(volume) for volume in (sax, axial))
    fixed, unmoved = sax.on(cube), axial.on(cube)
    motion, likeness = torch.eye(4), _correlation(fixed, unmoved)
    if likeness is None:
        raise InputError("its stacks hardly overlap")
    if likeness < _IN_PLACE:
        registered = cube.world_from_voxel @ _register(fixed, unmoved)
        better = _correlation(fixed, axial.on(Grid(cube.shape, registered))) or 0
        if better > likeness and (Grid(cube.shape, registered).centre_mm - cube.centre_mm).norm() < _FURTHEST_MM:
            motion, likeness = registered @ cube.world_from_voxel.inverse(), better
    if likeness < _ALIKE:
        raise InputError(f"its stacks cannot be aligned (correlation {likeness:.2f})")
    return motion


def _cube(centre_mm: Tensor) -> Grid:
    return Grid.centred((_SIDE,) * 3, _SPACING_MM, affine_from(torch.eye(3)[None], centre_mm[None])[0])


def _with_coverage(volume: Volume) -> Volume:
    """Add a channel that is 1 where there is an image."""
    return Volume(torch.cat([volume.voxels, (volume.voxels > 0).float()]), volume.grid).coarsened(_SPACING_MM)


def _correlation(first: Tensor, second: Tensor) -> float | None:
    both = (first[1] > 0.9) & (second[1] > 0.9)
    if both.sum() < _FEWEST_VOXELS:
        return None
    return float(torch.stack([first[0][both], second[0][both]]).corrcoef()[0, 1].nan_to_num())


def _register(fixed: Tensor, moving: Tensor) -> Tensor:
    """Give the rigid map from the fixed cube's indices to the moving one's that correlates them best."""
    import itk  # noqa: PLC0415  (loading its registration takes many seconds)

    def image(voxels: Tensor) -> Any:
        return itk.image_from_array(np.ascontiguousarray(voxels.numpy().T))

    def mask(volume: Tensor) -> Any:
        region = itk.ImageMaskSpatialObject[3].New(Image=image((volume[1] > 0.9).byte()))
        region.Update()
        return region

    kind = itk.Image[itk.F, 3]
    transform = itk.Euler3DTransform[itk.D].New()
    transform.SetCenter([(_SIDE - 1) / 2] * 3)
    metric = itk.CorrelationImageToImageMetricv4[kind, kind].New(
        FixedImageMask=mask(fixed), MovingImageMask=mask(moving)
    )
    optimiser = itk.RegularStepGradientDescentOptimizerv4[itk.D].New(
        LearningRate=1, MinimumStepLength=0.01, NumberOfIterations=100, GradientMagnitudeTolerance=1e-9
    )
    # The squared distance, in voxels, that a radian or a unit of shift moves a typical point.
    scales = itk.OptimizerParameters[itk.D](6)
    for index, scale in enumerate([(_SIDE / 4) ** 2] * 3 + [1.0] * 3):
        scales.SetElement(index, scale)
    optimiser.SetScales(scales)
    method = itk.ImageRegistrationMethodv4[kind, kind].New(
        FixedImage=image(fixed[0]), MovingImage=image(moving[0]), Metric=metric, Optimizer=optimiser
    )
    method.SetInitialTransform(transform)
    method.SetNumberOfLevels(2)
    method.SetSmoothingSigmasPerLevel([2, 0])
    method.SetShrinkFactorsPerLevel([2, 1])
    try:
        method.Update()
    except RuntimeError as error:
        raise InputError("its stacks cannot be aligned (the registration diverged)") from error
    rotation = torch.from_numpy(itk.array_from_matrix(transform.GetMatrix())).float()
    return affine_from(rotation[None], torch.tensor([list(transform.GetOffset())]))[0]
