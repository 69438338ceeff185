"""Images as the pages take them: for each slice, one JPEG that holds its frames as tiles."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from nibabel.affines import voxel_sizes
from PIL import Image

from custom_components.geometry.grids import Box, reorient, stack_orientation
from custom_components.measures.case import Case

# Browsers refuse a canvas that is much taller.
_TALLEST_PX = 16000
_SAMPLED_FRAMES = 4
_PERCENTILES = (0.5, 99.5)
_HEADROOM = 1.1
# A yellow outline must show on scar, which is the brightest part.
_SCAR_HEADROOM = 1.3
_NULLED_PERCENTILE = 25
_FEWEST_PIXELS = 30
# Black and white, for all slices or for each in the file's order.
type Window = tuple[float, float] | np.ndarray


def image_window(image: np.ndarray, mask: np.ndarray | None = None) -> tuple[float, float]:
    """Reach from an image's darkest to a little past the heart's brightest. Fat near a coil would dim all else."""
    some = np.s_[::3, ::3, :, :: math.ceil(image.shape[3] / _SAMPLED_FRAMES)]
    sample = np.nan_to_num(image[some].astype(np.float32), posinf=0, neginf=0)
    inside = sample[mask[some] > 0] if mask is not None and mask[some].any() else sample
    low, high = _percentile(sample, _PERCENTILES[0]), _percentile(inside, _PERCENTILES[1])
    return low, low + _HEADROOM * (high - low)


def case_window(case: Case) -> Window:
    """Give a case's :func:`image_window`, or for late enhancement (2, Z) windows that make the healthy wall black.

    Its slices are acquired one by one, while the contrast washes out, and so differ in brightness. One that holds too
    little of the LV takes the window of the nearest that holds enough.
    """
    heart = case.heart
    if case.scar is None:
        return image_window(heart.image, heart.mask)
    image = np.nan_to_num(heart.image.astype(np.float32), posinf=0, neginf=0)
    healthy, blood = (heart.mask == case.labels.myo) & (heart.crop(case.scar) == 0), heart.mask == case.labels.lv
    windows = {}
    for z, in_file in enumerate(heart.file_slices):
        wall, plane = healthy[:, :, z], image[:, :, z]
        if min(wall.sum(), blood[:, :, z].sum()) >= _FEWEST_PIXELS:
            low = _percentile(plane[wall], _NULLED_PERCENTILE)
            if (high := _percentile(plane[heart.mask[:, :, z] > 0], _PERCENTILES[1])) > low:
                windows[in_file] = low, low + _SCAR_HEADROOM * (high - low)
    if not windows:
        return image_window(heart.image, heart.mask)
    nearest = np.abs(np.arange(image.shape[2])[:, None] - list(windows)).argmin(axis=1)
    return np.array(list(windows.values()))[nearest].T


def map_window(voxels: np.ndarray) -> Window:
    """Cover every value. Probabilities get their whole range, so that a colour means the same in every case."""
    low, high = np.nan_to_num([np.nanmin(voxels), np.nanmax(voxels)], posinf=0, neginf=0).tolist()
    return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)


def _percentile(values: np.ndarray, percent: float) -> float:
    rank = int(values.size * percent / 100)
    return float(np.partition(values.ravel(order="K"), rank)[rank])


def upright(voxels: np.ndarray, world_from_voxel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the view that the pages have, and its affine: turned in its plane as a ``Heart`` is, in the file's order."""
    orientation = stack_orientation(world_from_voxel, voxels.shape)
    orientation[orientation[:, 0] == 2, 1] = 1
    return reorient(voxels, world_from_voxel, orientation)


@dataclass(frozen=True)
class Layer:
    """An image or a map, seen :func:`upright`.

    Attributes:
        voxels: (X, Y, Z, frames).
        corner: where its first pixel lies in the whole slice.
        window: the values that become black and white.
    """

    voxels: np.ndarray
    corner: tuple[int, int]
    pixel_mm: list[float]
    window: Window

    @classmethod
    def of(cls, voxels: np.ndarray, world_from_voxel: np.ndarray, window: Window, box: Box | None = None) -> Self:
        """Take voxels on a file's grid: whole slices, or a ``Heart``'s box of them."""
        stack, world_from_stack = upright(voxels, world_from_voxel)
        box = box or (slice(0, None), slice(0, None))
        return cls(stack[box], (box[0].start, box[1].start), voxel_sizes(world_from_stack)[:2].tolist(), window)

    @property
    def columns(self) -> int:
        """How many tiles lie side by side. Frames fill a sheet row by row."""
        return math.ceil(self.voxels.shape[3] * self.voxels.shape[1] / _TALLEST_PX)

    def sheet(self, z: int, quality: int) -> bytes:
        """Encode one slice."""
        low, high = self.window[:, z] if isinstance(self.window, np.ndarray) else self.window
        planes = self.voxels[:, :, z].T.astype(np.float32)
        planes -= low
        planes *= 255 / (high - low or 1)
        with np.errstate(invalid="ignore"):
            tiles = planes.clip(0, 255, out=planes).astype(np.uint8)
        frames, height, width = tiles.shape
        if spare := -frames % self.columns:
            tiles = np.pad(tiles, ((0, spare), (0, 0), (0, 0)))
        grid = tiles.reshape(-1, self.columns, height, width).swapaxes(1, 2).reshape(-1, self.columns * width)
        content = io.BytesIO()
        Image.fromarray(grid).save(content, "JPEG", quality=quality)
        return content.getvalue()

    def described(self, sheets: Sequence[str]) -> dict[str, Any]:
        """Give what a page needs to show the sheets at these addresses."""
        return {
            "box": [*self.corner, *self.voxels.shape[:2]],
            "pixel_mm": self.pixel_mm,
            "frames": self.voxels.shape[3],
            "columns": self.columns,
            "window": (float(np.min(self.window[0])), float(np.max(self.window[1]))),
            "sheets": list(sheets),
        }

    def embedded(self, quality: int) -> dict[str, Any]:
        """Describe it with the sheets inside, since a page on disk may not read the pixels of another file."""
        sheets = (base64.b64encode(self.sheet(z, quality)).decode() for z in range(self.voxels.shape[2]))
        return self.described([f"data:image/jpeg;base64,{sheet}" for sheet in sheets])
