"""Scar by the two thresholds of clinical protocols, with a first scar in place of the reader who draws regions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from custom_components.anatomy.heart import Heart
from custom_components.anatomy.scar import INFARCT, NO_REFLOW, grown_from
from custom_components.common.errors import InputError

_SECTOR_DEG, _FAR_DEG = 60, 90
_MIDDLES_DEG = np.arange(0, 360, 10)
_FEWEST_REMOTE_PIXELS = 10
# The brightest pixel is noise, or blood.
_PEAK_PERCENTILE = 98
_IN_PLANE = ndimage.generate_binary_structure(2, 1)


@dataclass(frozen=True)
class Regions:
    """What a reader would draw in one frame, and its grey levels. Nothing depends on the image's scale or offset.

    Attributes:
        image, wall, guide: (X, Y, Z) in the heart's view. The last is the scar that places the regions.
        remote: in each slice, a sector of dark wall far from the scar.
        mean, deviation: (Z,) of the remote region or, in a slice that has none, of the nearest slice's.
        peak: (Z,) of the infarct; infinite in a slice that has none.
    """

    image: np.ndarray
    wall: np.ndarray
    guide: np.ndarray
    remote: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    peak: np.ndarray

    @classmethod
    def of(cls, heart: Heart, scar: np.ndarray, frame: int) -> Self | None:
        """Place the regions by a scar on the file's grid. None if no slice has enough healthy wall."""
        image = np.nan_to_num(heart.image[..., frame].astype(float), posinf=0, neginf=0)
        wall, slices = heart.mask[..., frame] == heart.labels.myo, range(image.shape[2])
        guide = heart.crop(scar)[..., frame] * wall
        near_scar = ndimage.maximum_filter1d(guide, 3, axis=2) > 0
        remote = np.stack([_remote(heart, z, frame, image[..., z], near_scar[..., z]) for z in slices], axis=-1)
        held = np.flatnonzero(remote.any(axis=(0, 1)))
        if not held.size:
            return None
        samples = [image[..., z][remote[..., z]] for z in (held[np.abs(held - own).argmin()] for own in slices)]
        mean, deviation = np.transpose([(own.mean(), own.std(ddof=1)) for own in samples])
        infarcts = [image[..., z][guide[..., z] == INFARCT] for z in slices]
        peak = np.array([np.percentile(own, _PEAK_PERCENTILE) if own.size else np.inf for own in infarcts])
        return cls(image, wall, guide, remote, mean, deviation, peak)

    def by_fwhm(self, share: float = 0.5) -> np.ndarray:
        """Give the scar that lies over halfway, or another ``share``, from the remote wall to the infarct's peak."""
        return self._above(self.mean + share * (self.peak - self.mean))

    def by_deviations(self, deviations: int) -> np.ndarray:
        """Give the scar that lies this many standard deviations above the remote wall."""
        return self._above(self.mean + deviations * self.deviation)

    def _above(self, levels: np.ndarray) -> np.ndarray:
        """As a reader does, add no-reflow and what the infarct encloses, and remove bright spots apart from it."""
        dark = self.guide == NO_REFLOW
        scarred = grown_from(self.guide > 0, self.wall & (self.image > levels) | dark)
        scarred = ndimage.binary_fill_holes(scarred, _IN_PLANE[..., None]) & self.wall
        return (np.where(dark, NO_REFLOW, INFARCT) * scarred).astype(np.uint8)


def as_deviations(value: object) -> int:
    """Read the setting ``scar_deviations``, which becomes part of a column's name."""
    if type(value) is not int or value < 1:
        raise InputError(f"The setting scar_deviations is {value!r}; give a whole number, such as 2, 5 or 6.")
    return value


def _remote(heart: Heart, z: int, frame: int, image: np.ndarray, scarred: np.ndarray) -> np.ndarray:
    """Give the darkest of a slice's sectors that lie far from its own and its neighbours' scar, or as far as any.

    A pixel at each edge is left out, since it holds blood or fat.
    """
    plane, remote = heart.mask[:, :, z, frame], np.zeros_like(scarred)
    wall = plane == heart.labels.myo
    healthy = ndimage.binary_erosion(wall, _IN_PLANE) & ~ndimage.binary_dilation(scarred, _IN_PLANE)
    if not healthy.any():
        return remote
    centre = np.argwhere(wall | (plane == heart.labels.lv)).mean(axis=0)

    def off_deg(part: np.ndarray) -> np.ndarray:
        x_mm, y_mm = ((np.argwhere(part) - centre) * heart.pixel_mm).T
        return np.abs((np.degrees(np.arctan2(y_mm, x_mm)) - _MIDDLES_DEG[:, None] + 180) % 360 - 180)

    sectors, from_scar_deg = off_deg(healthy) < _SECTOR_DEG / 2, off_deg(scarred).min(axis=1, initial=_FAR_DEG)
    if (usable := np.flatnonzero(sectors.sum(axis=1) >= _FEWEST_REMOTE_PIXELS)).size:
        best = min(usable, key=lambda one: (-from_scar_deg[one], image[healthy][sectors[one]].mean()))
        remote[healthy] = sectors[best]
    return remote
