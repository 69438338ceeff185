"""The phantom with papillary muscles of a known volume, imaged with partial volume, blur, shading and noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from custom_components import Phantom

BLOOD, MUSCLE, FINE = 760, 200, 3


@dataclass(frozen=True, kw_only=True)
class PapillaryPhantom(Phantom):
    """Two cones, each ``width`` times as wide as the cavity, whose axes lie ``offset`` of the way to the wall."""

    shape: tuple[int, int, int] = (141, 122, 10)
    frames: int = 1
    width: float = 0.25
    offset: float = 0.6
    noise: float = 20

    def fine(self):
        (x, y, z), (x_mm, y_mm, z_mm) = self.shape, self.spacing_mm
        return replace(self, shape=(FINE * x, FINE * y, z), spacing_mm=(x_mm / FINE, y_mm / FINE, z_mm))

    def muscles(self, frame):
        (x, y, depth), sizes = self._points_mm(), self._sizes(frame)
        cavity_mm = sizes.lv_radius * np.sqrt((1 - (depth / sizes.lv_length) ** 2).clip(0))
        apart_mm = np.hypot(x - 0.6 * self.offset * cavity_mm, np.abs(y) - 0.8 * self.offset * cavity_mm)
        return (apart_mm < self.width * cavity_mm) & (np.abs(depth / sizes.lv_length - 0.5) < 0.25)

    def muscle_ml(self, frame=0):
        fine = self.fine()
        return (fine.muscles(frame) & (fine._labels(frame) == 3)).sum() * np.prod(fine.spacing_mm) / 1000

    def image(self):
        fine, random, (x, y, z), frames = self.fine(), np.random.default_rng(self.seed), self.shape, []
        for frame in range(self.frames):
            labels = fine._labels(frame)
            regions = [fine.muscles(frame) | (labels == 2), labels > 0]
            tissues = np.select(regions, [MUSCLE, BLOOD], fine._tissues(frame, fine._chest()))
            pixels = ndimage.gaussian_filter(tissues.reshape(x, FINE, y, FINE, z).mean(axis=(1, 3)), (0.5, 0.5, 0))
            coil = np.linspace(0.8, 1.2, x)[:, None, None] * np.linspace(1.15, 0.85, z)
            frames.append(np.abs(coil * pixels + random.normal(0, self.noise, self.shape)))
        return np.stack(frames, axis=-1).astype(np.int16)
