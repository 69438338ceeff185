"""Slice-by-slice inference that spends its arithmetic on the heart."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from nibabel.affines import voxel_sizes
from torch import Tensor

from custom_components.common.cores import frames_side_by_side
from custom_components.common.errors import InputError
from custom_components.geometry.grids import Box, bounding_box, shifted
from custom_components.geometry.patches import Patch, Patches
from custom_components.geometry.sampling import resize
from custom_components.geometry.window import Window, union
from custom_components.inferers.confidence import expected_dice, most_probable, overlap_of_logits
from custom_components.inferers.folding import FoldedNetwork
from custom_components.inferers.precision import fastest_dtype
from custom_components.inferers.prediction import CaseInferer, Frames, Prediction, check_field_of_view, unsure_slices
from custom_components.io.formats.scan import check_pixel_size
from custom_components.networks.stacks import batches, on_slices

_GUARD_MM = 3.0
_SMALLEST_STRUCTURE_MM2 = 100.0
# The search has one size, since torch compiles its convolutions anew for each. It may coarsen the pixels this much.
_SEARCH_MM, _COARSEST = 240.0, 1.25
# Towards the base the RV, which is class 1, reaches twice as far past its middle slice as the LV does.
_RV, _RV_MARGINS, _OTHER_MARGINS = 1, 1.5, 0.75
_FILLED_PX = 112
_MIRRORS = ([2, 3], [2], [3])


class _Pass(NamedTuple):
    """One frame's labels (Z, H, W) inside a window, maps over all of it, and the expected overlap in its pixels."""

    window: Window
    labels: np.ndarray
    maps: dict[str, Tensor]
    overlap: Tensor

    def around(self, margin_mm: float | None, pixel_mm: np.ndarray, value: int | None = None) -> Box | None:
        """Give the box around the labels, or around one ``value``, in the whole slice."""
        chosen = self.labels if value is None else self.labels == value
        if margin_mm is None or (own := bounding_box(chosen.transpose(1, 2, 0))) is None:
            return None
        room = math.ceil(round(margin_mm / pixel_mm.min(), 3))  # a header's last digit must not decide
        return tuple(
            slice(max(whole.start + side.start - room, 0), min(whole.start + side.stop + room, size))
            for side, whole, size in zip(own, self.window.inside, self.window.shape, strict=True)
        )

    def flipped(self, axes: tuple[int, ...]) -> _Pass:
        """Mirror it along axes of (Z, H, W)."""
        window, maps = self.window.flipped(1 in axes, 2 in axes), {k: m.flip(axes) for k, m in self.maps.items()}
        return _Pass(window, np.flip(self.labels, axes), maps, self.overlap.flip(2) if 0 in axes else self.overlap)


class HeartCropInferer(CaseInferer):
    """Find the heart on the middle slice, then segment every slice of every frame in a window around it.

    The window grows, and the frame is done again, whenever the mask comes near its edge. The search looks at the
    middle of that slice, and then at all of it. If it does not find every structure, whole slices are segmented.

    The network gives logits (see :mod:`stacks`), which are interpolated to the image's grid.

    Args:
        spacing_mm: the pixel size that the network was trained at.
        margin_mm: room around the heart, of which the RV gets the larger share; None always segments whole slices.
        most_zoom: a heart that leaves room in a window of 112 pixels is magnified to fill it, by at most this. The
            network must have been trained with such magnification.
        size_multiple: the network's input sides are multiples of this.
        precision: ``auto``, ``float32`` or ``bfloat16``.
        mirrors: how many of the stack's three mirror images are segmented too, and their logits averaged.
        centre_crop: segment only a square of this many of the network's pixels, in the middle of each slice.
    """

    def __init__(
        self,
        spacing_mm: float = 1.5,
        margin_mm: float | None = 22.0,
        size_multiple: int = 16,
        precision: str = "auto",
        mirrors: int = 0,
        centre_crop: int | None = None,
        most_zoom: float = 1.0,
    ) -> None:
        if type(mirrors) is not int or not 0 <= mirrors <= len(_MIRRORS):
            raise InputError(f"The setting mirrors is {mirrors!r}; use 0, 1, 2 or 3.")
        self.spacing_mm = spacing_mm
        self.margin_mm = margin_mm
        self.size_multiple = size_multiple
        self.precision = precision
        self.mirrors = mirrors
        self.centre_crop = centre_crop
        self.most_zoom = most_zoom

    def prepare(self, network: Any, device: torch.device) -> FoldedNetwork:
        return FoldedNetwork(network, fastest_dtype(self.precision, device, network))

    def predict(self, image: Frames, world_from_voxel: np.ndarray, network: FoldedNetwork) -> Prediction:
        pixel_mm, shape = voxel_sizes(world_from_voxel)[1::-1], tuple(image.shape[1:])
        check_field_of_view(pixel_mm[::-1] * shape[:2])
        check_pixel_size(pixel_mm)
        labels, maps, overlaps = np.zeros((*shape, len(image)), np.uint8, order="F"), defaultdict(list), []
        for frame, found in enumerate(self._segment_cine(image, pixel_mm, network)):
            labels[..., frame].T[:, *found.window.inside] = found.labels
            overlaps.append(found.overlap)
            for name, planes in found.maps.items():
                maps[name].append(Patch(planes, found.window.pixels, shifted(world_from_voxel, found.window.box[::-1])))
        shared, total = torch.stack(overlaps).unbind(1)
        return Prediction(
            labels,
            world_from_voxel,
            [expected_dice(overlap.sum(2)) for overlap in overlaps],
            {name: Patches(patches, world_from_voxel, shape) for name, patches in maps.items()},
            unsure=unsure_slices((total - 2 * shared).cpu().numpy() * pixel_mm.prod(), world_from_voxel),
        )

    def maps(self, slices: Tensor, logits: Tensor, network: FoldedNetwork) -> dict[str, Tensor]:
        """Give (B, 1, H, W) images to carry along with the labels of the network's input ``slices``."""
        return {}

    def mask_logits(self, logits: Tensor) -> Tensor:
        """Give the logits of the mask's classes, if the network has others."""
        return logits

    def _segment_cine(self, cine: Frames, pixel_mm: np.ndarray, network: FoldedNetwork) -> Iterator[_Pass]:
        """Frames run side by side. Those begun in a window that an earlier one outgrew are begun again."""
        first = cine[0].permute(2, 1, 0)
        axes = _mirrored_axes(first) if len(cine) > 1 else ()
        heart, done = self._search(first.flip(axes), pixel_mm, network), 0

        def segment(box: Box | None, frame: int) -> tuple[Box | None, _Pass]:
            with torch.no_grad():
                stack = cine[frame].permute(2, 1, 0) if frame else first
                return self._grown(stack.flip(axes) if axes else stack, box, pixel_mm, network)

        while done < len(cine):
            with frames_side_by_side(len(cine) - done, first.numel()) as mapper:
                for grown, found in mapper(partial(segment, heart), range(done, len(cine))):
                    yield found.flipped(axes)
                    done += 1
                    if grown != heart:
                        heart = grown
                        break

    def _grown(
        self, stack: Tensor, heart: Box | None, pixel_mm: np.ndarray, network: FoldedNetwork
    ) -> tuple[Box | None, _Pass]:
        """Segment (Z, H, W) in a window that grows until it holds the mask. Also gives the box for the next frame."""
        while True:
            found = self._segment(stack, self._window(heart, stack, pixel_mm), network)
            inside = found.window.inside
            if self.centre_crop or union(inside, found.around(_GUARD_MM, pixel_mm)) == inside:
                return heart or found.around(self.margin_mm, pixel_mm), found
            heart = union(inside, found.around(max(self.margin_mm or 0, _GUARD_MM), pixel_mm))

    def _search(self, stack: Tensor, pixel_mm: np.ndarray, network: FoldedNetwork) -> Box | None:
        if self.margin_mm is None or self.centre_crop or len(stack) < 3:
            return None
        size = self.size_multiple * math.ceil(_SEARCH_MM / (_COARSEST * self.spacing_mm) / self.size_multiple)
        spacing_mm = np.clip((pixel_mm * stack.shape[1:]).max() / size, self.spacing_mm, _COARSEST * self.spacing_mm)
        shape, zoom = tuple(stack.shape[1:]), pixel_mm / spacing_mm
        for window in (Window.central(size, shape, zoom), Window.around(None, shape, zoom, self.size_multiple)):
            found = self._segment(stack[len(stack) // 2][None], window, network)
            areas_mm2 = np.bincount(found.labels.ravel(), minlength=found.overlap.shape[1] + 1)[1:] * pixel_mm.prod()
            heart = found.around(_OTHER_MARGINS * self.margin_mm, pixel_mm)
            if heart and areas_mm2.min() >= _SMALLEST_STRUCTURE_MM2:
                return union(heart, found.around(_RV_MARGINS * self.margin_mm, pixel_mm, _RV))
        return None

    def _window(self, box: Box | None, stack: Tensor, pixel_mm: np.ndarray) -> Window:
        if self.centre_crop:
            return Window.central(self.centre_crop, tuple(stack.shape[1:]), pixel_mm / self.spacing_mm)
        side_mm = max(mm * (side.stop - side.start) for side, mm in zip(box, pixel_mm, strict=True)) if box else np.inf
        spacing_mm = np.clip(side_mm / _FILLED_PX, self.spacing_mm / self.most_zoom, self.spacing_mm)
        return Window.around(box, tuple(stack.shape[1:]), pixel_mm / spacing_mm, self.size_multiple)

    def _segment(self, stack: Tensor, window: Window, network: FoldedNetwork) -> _Pass:
        crops = window.cut(stack[:, None]).float()
        labels, maps, overlaps = [], defaultdict(list), []
        for run, kept in batches(len(crops), math.prod(window.size), network.reach):
            slices = resize(crops[run], window.size)
            slices, logits = slices[kept], self._logits(slices, network)[kept]
            for name, planes in self.maps(slices, logits, network).items():
                maps[name].append(resize(planes, min(window.size, window.pixels, key=math.prod))[:, 0].half().cpu())
            logits = self.mask_logits(logits)
            labels.append(most_probable(resize(logits, window.pixels)))
            overlaps.append(overlap_of_logits(logits) * (math.prod(window.pixels) / math.prod(window.size)))
        whole = {name: torch.cat(parts) for name, parts in maps.items()}
        return _Pass(window, window.trim(torch.cat(labels)).cpu().numpy(), whole, torch.cat(overlaps, dim=2))

    def _logits(self, slices: Tensor, network: FoldedNetwork) -> Tensor:
        logits = on_slices(network, slices, len(slices)).contiguous()
        mirrored = [on_slices(network, slices.flip(axes), len(slices)).flip(axes) for axes in _MIRRORS[: self.mirrors]]
        return torch.stack([logits, *mirrored]).mean(0) if mirrored else logits


def _mirrored_axes(stack: Tensor) -> tuple[int, ...]:
    """Give the axes along which a (Z, H, W) image is brighter towards the far end.

    A network's answer at the base depends on which way the image lies. Turning these axes round first gives a cine
    and its mirror images one mask, and so one EF.
    """
    profiles = [stack.float().mean([other for other in range(3) if other != axis]) for axis in range(3)]
    return tuple(axis for axis, own in enumerate(profiles) if own @ torch.linspace(-1, 1, len(own)).to(own) > 0)
