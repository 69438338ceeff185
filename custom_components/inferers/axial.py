"""Inference on axial stacks: reslice, segment, and map back."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from custom_components.anatomy.labels import LabelSet
from custom_components.common.errors import InputError
from custom_components.geometry.rigid import affine_from, rotation_onto
from custom_components.geometry.volume import Grid, Volume
from custom_components.inferers.confidence import confidence_in, likeliest_class
from custom_components.inferers.pose import PoseEstimate, find_pose
from custom_components.inferers.precision import choose_dtype
from custom_components.inferers.prediction import CaseInferer, Frames, Prediction, check_field_of_view
from custom_components.inferers.reslicing import Reslice, Reslicer
from custom_components.io.formats.scan import check_pixel_size
from custom_components.networks.ax2sax import Ax2Sax
from custom_components.transforms.paired_plane import paired_long_axis

_GUARD_MM = 3.0
_SHOWN_MM = torch.tensor([70.0, 70.0, 20.0])
_SHOWN_SLICE_MM = 8.0
# The network needs more room in its plane than across it.
_MARGIN_SHARES = torch.tensor([1.0, 1.0, 0.55])
_FINER_SHARE = 0.75


class _Plan(NamedTuple):
    """The reslices that all frames share, and the part of the input's grid on which they are fused."""

    found: PoseEstimate
    views: list[Reslice]
    start: Tensor
    stop: Tensor


class ResliceInferer(CaseInferer):
    """Find one pose on the first frame, segment reslices at and around it, and fuse them on the input's grid.

    The reslices grow, and the frame is done again, whenever the mask comes near their edge. The image needs
    its true orientation, and the network is an :class:`Ax2Sax`.

    Args:
        grid_shape, looks, fit_weight: see :func:`find_pose`.
        long_axis: a direction in RAS to use in place of the localiser's, or ``paired`` for that of the case's
            short-axis stack.
        tilts: how many more reslices lean away from the long axis, each by ``tilt_deg``. Each sees the base from
            another side.
        slice_mm: the distance between their slices, in an adult. A smaller heart is magnified; see
            :class:`PoseEstimate`.
        thresholds: the mean probability that each foreground class needs, and 0.5 for classes past the list's end.
            With none, the most probable class wins.
        margin_mm: room around the heart. It is at least 12 mm, so that a reslice that must grow does.
        fixed_grid: as published, give the network the middle of the stack on the localiser's field, and take its
            one reslice. Of the settings above, only ``grid_shape`` and ``thresholds`` then count.
        precision: ``auto``, ``float32`` or ``bfloat16``.
    """

    def __init__(
        self,
        *,
        grid_shape: Sequence[int] = (32, 32, 32),
        looks: int = 3,
        fit_weight: float = 0.5,
        long_axis: Sequence[float] | str | None = None,
        tilts: int = 2,
        tilt_deg: float = 30.0,
        slice_mm: float = 8.0,
        thresholds: Sequence[float] = (),
        margin_mm: float = 22.0,
        fixed_grid: bool = False,
        precision: str = "auto",
        labels: LabelSet | None = None,
    ) -> None:
        if long_axis not in (None, "paired") and (np.shape(long_axis) != (3,) or not np.any(long_axis)):
            raise InputError(f"The setting long_axis is {long_axis!r}; use null, paired or a direction [R, A, S].")
        self.grid_shape, self.looks, self.fit_weight, self.long_axis = grid_shape, looks, fit_weight, long_axis
        self.tilts, self.tilt_deg, self.slice_mm = tilts, tilt_deg, slice_mm
        self.thresholds, self.margin_mm, self.precision = thresholds, max(margin_mm, 4 * _GUARD_MM), precision
        self.fixed_grid, self.labels = fixed_grid, labels or LabelSet()

    def prepare(self, network: Ax2Sax, device: torch.device) -> Reslicer:
        return Reslicer(network, choose_dtype(self.precision, device), self.labels)

    def for_case(self, item: Mapping[str, Any]) -> Self:
        if self.long_axis != "paired" or not item.get("sax"):
            return self
        paired = copy.copy(self)
        paired.long_axis = paired_long_axis(item["sax"]).tolist()
        return paired

    def predict(self, image: Frames, world_from_voxel: np.ndarray, network: Reslicer) -> Prediction:
        if self.long_axis == "paired":
            raise InputError("The setting long_axis is paired, but this case has no short-axis stack.")
        # A file's affine is rounded in a way that depends on its axis order, and that must not move the reslices.
        steps = np.array([1e-5, 1e-5, 1e-5, 1e-3])
        native = Grid(tuple(image.shape[1:]), torch.from_numpy((world_from_voxel / steps).round() * steps).float())
        if min(native.shape) < 3:
            raise InputError("An axial stack needs at least 3 slices to be resliced.")
        check_field_of_view(native.spacing_mm.numpy() * native.shape)
        check_pixel_size(np.sort(native.spacing_mm.numpy())[:2])
        labels, confidence, plan = np.zeros((*native.shape, len(image)), np.uint8, order="F"), [], None
        for frame in range(len(image)):
            stack, own = Volume(image[frame][None].float(), native), torch.from_numpy(labels[..., frame])
            if self.fixed_grid:
                dice = self._segment_fixed(stack.coarsened(network.spacing_mm), network.network, native, own)
            else:
                plan = plan or self._plan(self._find(stack, network), network, native)
                plan, dice = self._segment(stack, plan, network, own)
            confidence.append(dice)
        prediction = Prediction(labels, world_from_voxel, confidence)
        if plan is None:
            return prediction
        shown = network.lay_around(plan.found.points_mm, -plan.found.long_axis, _SHOWN_MM, _SHOWN_SLICE_MM).grid
        return replace(prediction, short_axis=shown, flags=plan.found.flags)

    def _find(self, stack: Volume, reslicer: Reslicer) -> PoseEstimate:
        given = None if self.long_axis is None else functional.normalize(torch.tensor(self.long_axis).float(), dim=0)
        coarse = stack.coarsened(reslicer.spacing_mm)
        return find_pose(coarse, reslicer, self.grid_shape, self.looks, self.fit_weight, given)

    def _plan(self, found: PoseEstimate, reslicer: Reslicer, native: Grid) -> _Plan:
        points_mm, scale = found.points_mm, found.scale
        margin_mm = (self.margin_mm * scale * _MARGIN_SHARES).clamp(min=4 * _GUARD_MM)
        axes = self._axes(found.long_axis)
        views = [reslicer.lay_around(points_mm, axis, margin_mm, self.slice_mm, scale) for axis in axes]
        return _Plan(found, views, *native.span(points_mm, float(margin_mm.min())))

    def _segment_fixed(self, stack: Volume, network: Ax2Sax, native: Grid, labels: Tensor) -> float:
        middle = affine_from(torch.eye(3)[None], native.centre_mm[None])[0]
        grid = Grid.centred([side * network.block for side in self.grid_shape], network.spacing_mm, middle)
        probabilities = Volume(network(stack.on(grid)[None])[0, 1:], grid).on(native).cpu()
        labels[:] = self._labels(probabilities)
        return confidence_in(probabilities, labels)

    def _segment(self, stack: Volume, plan: _Plan, reslicer: Reslicer, labels: Tensor) -> tuple[_Plan, float]:
        """Fill one frame's ``labels``, and give the plan as it has grown and the expected Dice."""
        native, spacing_mm = stack.grid, reslicer.spacing_mm * plan.found.scale
        stack = stack.coarsened(spacing_mm)
        while True:
            found, views, start, stop = plan
            box = native.part(start, stop)
            common = box.no_finer_than(spacing_mm, slack=_FINER_SHARE)
            fused = torch.stack([reslicer.segment(stack, view, common).voxels for view in views]).mean(0)
            probabilities = (fused if common is box else Volume(fused, common).on(box)).cpu()
            own = self._labels(probabilities)
            reached_mm = box.to_world(reslicer.main_part(own[::2, ::2]).nonzero() * torch.tensor([2, 2, 1]))
            needed = native.span(reached_mm, _GUARD_MM) if len(reached_mm) else (start, stop)
            inside = (start <= needed[0]).all() and (needed[1] <= stop).all()
            if inside and all(view.grid.holds(reached_mm, _GUARD_MM) for view in views):
                labels[*map(slice, start, stop, strict=True)] = own
                return plan, confidence_in(probabilities[:, ::2, ::2], own[::2, ::2])
            plan = self._plan(found._replace(points_mm=torch.cat([found.points_mm, reached_mm])), reslicer, native)

    def _axes(self, long_axis: Tensor) -> list[Tensor]:
        around_rad, lean = torch.arange(self.tilts) * 2 * math.pi / self.tilts, math.tan(math.radians(self.tilt_deg))
        leaning = torch.stack([lean * around_rad.cos(), lean * around_rad.sin(), torch.ones(self.tilts)], dim=1)
        return [long_axis, *functional.normalize(leaning @ rotation_onto(long_axis[None])[0].T)]

    def _labels(self, probabilities: Tensor) -> Tensor:
        if not self.thresholds:
            return likeliest_class(probabilities)
        needed = torch.tensor([*self.thresholds, *[0.5] * len(probabilities)])[: len(probabilities)]
        evidence = probabilities / needed[:, None, None, None]
        return ((evidence.max(0).indices + 1) * (evidence.sum(0) > 1)).byte()
