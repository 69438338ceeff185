"""Moving one contour of a slice, so that the others stay whole. Each function works in place on an (X, Y) plane."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from custom_components.anatomy.labels import LabelSet

_THINNEST_WALL_MM = 2.0
# A ring is closed only if it is as thick as a pixel's diagonal.
_THINNEST_WALL_PIXELS = 1.5
# Chosen against the experts' contours of York's y03, y05 and y07.
_NOISE_SHARE, _MOVE_BLUR_PIXELS, _BORDER_BLUR_PIXELS = 0.4, 2.0, 0.6


def inside(outline_px: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Mark the pixels whose centres an (N, 2) outline winds around. Pixel ``i`` reaches from ``i`` to ``i + 1``.

    >>> inside(np.array([[1, 0], [3, 0], [3, 2], [1, 2]]), (4, 3)).sum(axis=1).tolist()
    [0, 2, 2, 0]
    """
    starts, ends, rows = outline_px, np.roll(outline_px, -1, axis=0), np.arange(shape[1]) + 0.5
    edge, row = np.nonzero((starts[:, 1:] <= rows) != (ends[:, 1:] <= rows))
    steps = (ends - starts)[edge]
    crossings = starts[edge, 0] + (rows[row] - starts[edge, 1]) * steps[:, 0] / steps[:, 1]
    windings = np.zeros((shape[0] + 1, shape[1]))
    np.add.at(windings, (np.ceil(crossings - 0.5).clip(0, shape[0]).astype(int), row), np.sign(steps[:, 1]))
    return windings.cumsum(axis=0)[:-1] != 0


@dataclass(frozen=True)
class Contours:
    """The contours of a slice. That of the wall is the epicardium, so its region holds the cavity too."""

    plane: np.ndarray
    labels: LabelSet
    pixel_mm: np.ndarray

    def region(self, value: int) -> np.ndarray:
        """Mark what a class's contour encloses."""
        return np.isin(self.plane, [value, self.labels.lv] if value == self.labels.myo else [value])

    def move(self, value: int, region: np.ndarray) -> None:
        """Make a class's contour that of another region."""
        if value == self.labels.lv:
            self._move_endocardium(region)
        elif value == self.labels.myo:
            self._move_epicardium(region)
        else:
            self.plane[self.plane == value] = 0
            self.plane[region & ~self.region(self.labels.myo)] = value

    def _move_endocardium(self, cavity: np.ndarray) -> None:
        """What the cavity leaves goes to what lined it. Where it would break through the wall, the wall gives way."""
        plane, old, myo = self.plane, self.region(self.labels.lv), self.labels.myo
        lining = self._lining()
        plane[old & ~cavity] = np.where(lining == myo, lining, 0)[old & ~cavity]
        grown = ndimage.binary_propagation(cavity & self.region(myo), mask=cavity) & ~old
        plane[self._within_a_wall_of(grown) & (lining == myo)] = myo
        plane[cavity] = self.labels.lv

    def _move_epicardium(self, ventricle: np.ndarray) -> None:
        """What the wall leaves goes to its neighbour. Where it would vanish, it pushes the endocardium on."""
        plane, old, myo = self.plane, self.region(self.labels.myo), self.labels.myo
        is_lined = (self._lining() == myo) | (not (plane == myo).any())
        left = old & ~ventricle
        plane[left] = self._nearest(~old)[left]
        plane[ventricle & ~old] = myo
        plane[ventricle & is_lined & self._within_a_wall_of(left)] = myo

    def _lining(self) -> np.ndarray:
        """Give for each pixel what borders the cavity nearest to it. At the base, a part of that may be no wall."""
        cavity = self.region(self.labels.lv)
        return self._nearest(ndimage.binary_dilation(cavity) & ~cavity)

    def _nearest(self, sources: np.ndarray) -> np.ndarray:
        if not sources.any():
            return np.zeros_like(self.plane)
        return self.plane[*ndimage.distance_transform_edt(~sources, self.pixel_mm, False, True)]

    def _within_a_wall_of(self, part: np.ndarray) -> np.ndarray:
        thinnest_mm = max(_THINNEST_WALL_MM, _THINNEST_WALL_PIXELS * self.pixel_mm.max())
        return ndimage.distance_transform_edt(~part, self.pixel_mm) <= thinnest_mm if part.any() else part


def carried(before: np.ndarray, after: np.ndarray, other: np.ndarray, pixel_mm: np.ndarray) -> np.ndarray:
    """Move the border of the ``other`` region as that of ``before`` was moved to give ``after``.

    The other keeps its own size and shape, which hold the heart's motion between the two frames. Part of a
    correction is the hand's tremor, or an error of that frame alone, so the move is blurred and falls short by up to
    half a pixel.
    """
    if not (before.any() and after.any() and other.any()):
        return after
    depth_mm = [
        ndimage.distance_transform_edt(one, pixel_mm) - ndimage.distance_transform_edt(~one, pixel_mm)
        for one in (before, after, other)
    ]
    # Distances jump by two pixels across a border, which would double each small move. Half a pixel mends that.
    before_mm, after_mm, other_mm = (mm - np.sign(mm) * pixel_mm.mean() / 2 for mm in depth_mm)
    move_mm, noise_mm = ndimage.gaussian_filter(after_mm - before_mm, _MOVE_BLUR_PIXELS), pixel_mm.mean() / 2
    move_mm -= np.clip(_NOISE_SHARE * move_mm, -noise_mm, noise_mm)
    return ndimage.binary_fill_holes(ndimage.gaussian_filter(other_mm, _BORDER_BLUR_PIXELS) + move_mm > 0)
