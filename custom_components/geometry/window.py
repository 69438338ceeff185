"""The part of a slice that a network sees."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from torch import Tensor
from torch.nn import functional

from custom_components.geometry.grids import Box


@dataclass(frozen=True)
class Window:
    """A rectangle of a slice, which may reach past its edges.

    Attributes:
        box: the rectangle, in the slice's pixels.
        shape: the slice's shape.
        size: the rectangle's shape at the network's spacing.
    """

    box: Box
    shape: tuple[int, ...]
    size: tuple[int, ...]

    @classmethod
    def around(cls, box: Box | None, shape: tuple[int, ...], zoom: np.ndarray, multiple: int) -> Self:
        """Widen a box, or the whole slice, until its sides times ``zoom`` are multiples. It stays inside if it fits."""
        sides, sizes = [], []
        for side, factor, limit in zip(box or [slice(0, size) for size in shape], zoom, shape, strict=True):
            length = side.stop - side.start
            sizes.append(math.ceil(round(length * factor / multiple, 3)) * multiple)
            pixels = max(round(sizes[-1] / factor), length)
            start = sorted((0, (side.start + side.stop - pixels) // 2, limit - pixels))[1]
            sides.append(slice(start, start + pixels))
        return cls(tuple(sides), shape, tuple(sizes))

    @classmethod
    def central(cls, size: int, shape: tuple[int, ...], zoom: np.ndarray) -> Self:
        """Take the square in the middle whose sides times ``zoom`` are ``size``."""
        lengths = np.round(size / zoom).astype(int).tolist()
        box = tuple(slice((limit - n) // 2, (limit - n) // 2 + n) for n, limit in zip(lengths, shape, strict=True))
        return cls(box, shape, (size, size))

    @property
    def inside(self) -> Box:
        """The part that lies within the slice."""
        return tuple(slice(max(s.start, 0), min(s.stop, size)) for s, size in zip(self.box, self.shape, strict=True))

    @property
    def pixels(self) -> tuple[int, ...]:
        """The rectangle's shape in the slice's pixels."""
        return tuple(side.stop - side.start for side in self.box)

    def flipped(self, *mirrored: bool) -> Self:
        """Give the same window in a slice that is mirrored along some of its axes."""
        sides = zip(self.box, self.shape, mirrored, strict=True)
        return replace(self, box=tuple(slice(n - s.stop, n - s.start) if flip else s for s, n, flip in sides))

    def cut(self, slices: Tensor) -> Tensor:
        """Take the window from (..., H, W), with zeros past the edges."""
        rows, columns = self.inside
        return functional.pad(slices[..., rows, columns], self._overhang)

    def trim(self, crops: Tensor) -> Tensor:
        """Drop what :meth:`cut` added."""
        return functional.pad(crops, [-pixels for pixels in self._overhang])

    @property
    def _overhang(self) -> list[int]:
        sides = zip(self.box[::-1], self.shape[::-1], strict=True)
        return [pixels for side, size in sides for pixels in (max(-side.start, 0), max(side.stop - size, 0))]


def union(first: Box, second: Box | None) -> Box:
    """Give the smallest box that holds both."""
    return tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(first, second or first, strict=True))
