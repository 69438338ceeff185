"""The phantom as a scanner would show it, for pictures and for practice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from custom_components.anatomy.phantom import MYO, RV, Phantom, Sizes, taper

_BLOOD, _MUSCLE, _FAT, _LIVER, _SPLEEN, _LUNG = 740, 175, 800, 250, 380, 35
_NOISE_GRID = 32


@dataclass(frozen=True, kw_only=True)
class LifelikePhantom(Phantom):
    """A :class:`Phantom` with atria, trabeculae and textured organs, whose RV lies to the right and in front.

    Its shapes are bent only in ways that keep areas, so `volumes_ml` stays exact.

    Attributes:
        contraction: how far it contracts, relative to a healthy heart.
    """

    centre_mm: tuple[float, float] = (0.0, 0.0)
    contraction: float = 1.0

    def _sizes(self, frame: int) -> Sizes:
        diastole, now = np.array([super()._sizes(0), super()._sizes(frame)])
        return Sizes(*(diastole + self.contraction * (now - diastole)))

    def _points_mm(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._bent_mm

    @cached_property
    def _straight(self) -> np.ndarray:
        """x away from the RV, y towards the feet and the depth, in an adult's millimetres."""
        x, y, depth = np.broadcast_arrays(*super()._points_mm())
        return np.float32([-x, y, depth]) / self.scale

    @cached_property
    def _bent_mm(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two shears make the LV less round. A turn that changes with the radius gives the RV its lower corner."""
        x, y, depth = self._straight
        x = x + 1.1 * np.sin(y / 13 + 0.5) - 0.04 * y
        y = y + 1.2 * np.sin(x / 15 + 2)
        radius = np.hypot(x, y)
        angle = np.arctan2(y, x) - 0.34 + 0.003 * depth + 0.62 * np.clip((radius - 36) / 30, 0, 1) ** 2
        return self.scale * radius * np.cos(angle), self.scale * radius * np.sin(angle), self.scale * depth

    @cached_property
    def _noise(self) -> np.ndarray:
        noise = ndimage.gaussian_filter(np.random.default_rng(self.seed).normal(size=[_NOISE_GRID] * 3), 1, mode="wrap")
        return noise / noise.std()

    def _texture(self, *places: np.ndarray) -> np.ndarray:
        """Give smooth noise with a standard deviation near 1, which changes over about two units of each place."""
        return ndimage.map_coordinates(self._noise, places, order=1, mode="grid-wrap")

    def _tissues(self, frame: int, chest: np.ndarray) -> np.ndarray:
        image, near = chest.copy(), np.hypot(self._straight[0] + 12, self._straight[1]) < 80
        x, y, depth = (mm[near] for mm in self._points_mm())
        s, labels, uneven = self._sizes(frame), self._labels(frame)[near], self._texture(x / 5, y / 5, depth / 9)
        outer, radius, angle = taper(depth, s.outer_length), np.hypot(x, y), np.arctan2(y, x)
        # Each is the distance outside a surface: the LV's cavity, the RV's, and both ventricles with their fat.
        lv_mm = radius - s.lv_radius * taper(depth, s.lv_length)
        rv_mm = np.hypot(x + s.rv_offset * outer, y) - s.rv_radius * taper(depth, s.rv_length)
        rv_mm[taper(depth, s.rv_length) == 0] = np.inf
        wall_mm = (np.sqrt((radius / s.outer_radius) ** 2 + (depth / s.outer_length) ** 2) - 1) * s.outer_radius
        heart_mm = np.minimum(wall_mm, rv_mm - 3) + depth.clip(max=0) ** 2 / 2
        fat_mm = (
            0.4 + 0.8 * uneven + 4 * np.exp(-((np.abs(angle) - 1.95) ** 2) / 0.06) + 3 * np.exp(-((depth / 8) ** 2))
        )

        strands = self._texture(angle * _NOISE_GRID / np.pi, depth / 9, np.where(labels == RV, rv_mm, lv_mm) / 1.6)
        rim = np.where(labels == RV, 1 + rv_mm / 7, (1 + lv_mm / 4) * (np.abs(angle) < 2.3))
        muscle = np.clip(rim * (0.3 + depth / 110) * (0.9 + strands), 0, 1) * (rim > 0)
        for turn in (-0.55, 1.35):
            middle = 0.68 * (radius - lv_mm)
            apart_mm = np.hypot(x - middle * np.cos(turn), y - middle * np.sin(turn)) + 0.9 * strands
            muscle[apart_mm < 4.6 * self.scale * taper(np.abs(depth / s.lv_length - 0.5), 0.3) - 0.01] = 1
        blood = _BLOOD * (1 + 0.025 * self._texture(x / 6 + frame, y / 6, depth / 6))

        # The left atrium, the right atrium and the aorta.
        rooms = [((8, 9, -19), (29, 19, 25)), ((-45, 9, -18), (19, 22, 25)), ((-11, -17, -25), (13, 13, 45))]
        atria = np.min([_ellipsoid((x, y, depth), *np.multiply(self.scale, room)) for room in rooms], axis=0)
        atria += 0.04 * uneven
        regions = {
            "wall": (labels == MYO, _MUSCLE * (1 + 0.05 * uneven)),
            "cavities": (labels > 0, blood + muscle * (_MUSCLE - blood)),
            "RV wall": (rv_mm < 3, _MUSCLE),
            "atria": ((atria < 1) & (depth < 0), 0.9 * blood),
            "their walls": ((atria < 1.07) & (depth < 0), 1.6 * _MUSCLE),
            "fat": (heart_mm < fat_mm, 0.75 * _FAT),
            "pericardium": (heart_mm < fat_mm + 1.6, 0.5 * _MUSCLE),
        }
        image[near] = np.select(*zip(*regions.values(), strict=True), chest[near])
        # The coil lies on the front of the chest.
        return image * (1 - (self._straight[0] + self._straight[1]) / 650).clip(0.6, 1.2)

    def _chest(self) -> np.ndarray:
        """Draw a chest wall with ribs, lungs with vessels, and the liver, stomach and spleen under the diaphragm."""
        x, y, depth = points = self._straight
        coarse, fine = self._texture(*points / 9), self._texture(x / 2.2, y / 2.2, depth / 5 + 11)
        skin_mm = (_ellipsoid(points, (42, 48, -25), (152, 178, 160)) - 1) * 150 + 0.7 * coarse
        ribs = np.hypot(np.sin(6 * np.arctan2(y - 48, x - 42) + depth / 14), (skin_mm + 21) / 8)
        ribs[np.hypot(x, y) < 30] = 1
        below_mm = y - 41 - ((x + 12) / 24) ** 2 + depth.clip(0, 80) ** 2 / 420 + 0.8 * coarse
        stomach = _ellipsoid(points, (42, 72, 42), (32, 24, 60)) + 0.07 * coarse
        liver = _ellipsoid(points, (-52, 88, 20), (74, 80, 130)) + 0.02 * coarse
        spleen = _ellipsoid(points, (92, 95, 20), (22, 45, 60)) + 0.04 * coarse
        vessels = np.clip(fine + 0.5 * coarse - 1.7, 0, 1)
        middle = _ellipsoid(points, (-42, 20, 5), (40, 44, 80)) + 0.05 * coarse
        regions = {
            "air": (skin_mm > 0, 0),
            "fat under the skin": (skin_mm > -9, _FAT * (1 + 0.05 * fine)),
            "marrow": (ribs < 0.4, 0.5 * _FAT),
            "bone": (ribs < 0.62, 2 * _LUNG),
            "chest muscles": (skin_mm > -27, _MUSCLE + 260 * np.exp(-((skin_mm + 15 + coarse) ** 2)) + 14 * fine),
            "diaphragm": (np.abs(below_mm) < 1.6, 0.8 * _MUSCLE),
            "fat before the heart": ((below_mm < 0) & (middle < 1), 0.55 * _FAT * (1 + 0.12 * fine)),
            "lungs": (below_mm < 0, _LUNG + 330 * vessels),
            "stomach": (stomach < 0.72, 520 + 70 * fine),
            "its wall": (stomach < 1, 1.2 * _MUSCLE),
            "liver": (liver < 1, _LIVER + 7 * fine + 300 * vessels),
            "spleen": (spleen < 1, _SPLEEN),
        }
        return np.select(*zip(*regions.values(), strict=True), 0.75 * _FAT + 55 * fine)


def _ellipsoid(points: np.ndarray | tuple, centre: tuple, radii: tuple) -> np.ndarray:
    """Give each point's distance from the centre, as a share of the surface's in that direction."""
    shares = [(mm - middle) / radius for mm, middle, radius in zip(points, centre, radii, strict=True)]
    return np.sqrt(np.square(shares).sum(axis=0))
