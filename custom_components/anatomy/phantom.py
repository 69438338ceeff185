"""A beating heart in a chest, with volumes known without counting voxels.

The LV cavity and the epicardium are half ellipsoids on a common base plane. The RV is a third, shorter half
ellipsoid beside them, less what the epicardium takes from it.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from nibabel.affines import from_matvec
from scipy import integrate, ndimage
from scipy.spatial.transform import Rotation

from custom_components.anatomy.labels import LabelSet

LV, MYO, RV = map(LabelSet().value, ("lv", "myo", "rv"))
_END_SYSTOLE = 0.4
_BASE_MM = -45.0
_BLOOD, _TRABECULAE, _MUSCLE, _FAT, _EPICARDIAL_FAT, _LIVER, _LUNG = 760, 520, 200, 950, 700, 290, 45


class Sizes(NamedTuple):
    """Radii in the base plane, lengths from it, and the distance between the ventricles' axes, in mm."""

    lv_radius: float
    lv_length: float
    outer_radius: float
    outer_length: float
    rv_radius: float
    rv_length: float
    rv_offset: float


@dataclass(frozen=True, kw_only=True)
class Phantom:
    """An oblique, anisotropic short-axis cine whose first frame is end-diastole.

    Attributes:
        scale: the heart's size, relative to an adult's.
        centre_mm: the LV's in-plane distance from the middle of the image.
        euler_deg: the stack's rotation in the patient.
        heart_euler_deg: the heart's, if the stack is not planned on it.
    """

    shape: tuple[int, int, int] = (168, 150, 11)
    spacing_mm: tuple[float, float, float] = (1.5, 1.7, 10.0)
    frames: int = 20
    scale: float = 1.0
    centre_mm: tuple[float, float] = (14.0, -8.0)
    euler_deg: tuple[float, float, float] = (-116.0, 4.0, 40.0)
    heart_euler_deg: tuple[float, float, float] | None = None
    seed: int = 0

    def axial(self) -> Self:
        """Give the same heart in an axial stack."""
        heart_euler_deg = self.heart_euler_deg or self.euler_deg
        grid = {"shape": (150, 140, 26), "spacing_mm": (1.6, 1.6, 6.0), "euler_deg": (0, 0, 180)}
        return replace(self, heart_euler_deg=heart_euler_deg, **grid)  # type: ignore[arg-type]

    @property
    def world_from_voxel(self) -> np.ndarray:
        """The affine, in RAS millimetres."""
        axes = Rotation.from_euler("xyz", self.euler_deg, degrees=True).as_matrix() * self.spacing_mm
        return from_matvec(axes, np.array([-20.0, 30.0, 10.0]) - axes @ (np.array(self.shape) - 1) / 2)

    def volumes_ml(self, frame: int) -> dict[str, float]:
        """Give ``lv_ml``, ``myo_ml`` and ``rv_ml``, from the shapes' formulas."""
        s = self._sizes(frame)

        def rv_area_mm2(depth_mm: float) -> float:
            inner, outer = (float(taper(np.array(depth_mm), mm)) for mm in (s.rv_length, s.outer_length))
            return _crescent_area(s.rv_radius * inner, s.outer_radius * outer, s.rv_offset * outer)

        lv = 2 / 3 * math.pi * s.lv_radius**2 * s.lv_length
        wall = 2 / 3 * math.pi * s.outer_radius**2 * s.outer_length - lv
        return {"lv_ml": lv / 1e3, "myo_ml": wall / 1e3, "rv_ml": integrate.quad(rv_area_mm2, 0, s.rv_length)[0] / 1e3}

    def mask(self) -> np.ndarray:
        """Give the true labels as (X, Y, Z, frames)."""
        return np.stack([self._labels(frame) for frame in range(self.frames)], axis=-1)

    def image(self) -> np.ndarray:
        """Give a bright-blood image as int16 (X, Y, Z, frames)."""
        random = np.random.default_rng(self.seed)
        texture = ndimage.gaussian_filter(random.normal(size=self.shape), (2, 2, 0))
        shading, chest = 1 + 0.05 * texture / texture.std(), self._chest()
        frames = []
        for frame in range(self.frames):
            tissues = ndimage.gaussian_filter(self._tissues(frame, chest) * shading, (0.7, 0.7, 0))
            frames.append(np.abs(tissues + random.normal(0, 12, self.shape)))
        return np.stack(frames, axis=-1).astype(np.int16)

    def _sizes(self, frame: int) -> Sizes:
        phase = frame / self.frames
        turn = phase / _END_SYSTOLE if phase < _END_SYSTOLE else 1 + (phase - _END_SYSTOLE) / (1 - _END_SYSTOLE)
        squeeze = (1 - math.cos(math.pi * turn)) / 2
        diastole, systole = np.array([[28, 80, 36, 84, 33, 77, 30], [19, 77, 31, 84, 26, 72, 24]])
        return Sizes(*(self.scale * (diastole + squeeze * (systole - diastole))))

    def _points_mm(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give x and y from the LV's axis, and the depth below the base plane, which lies between two slices."""
        x, y, z = ((np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(self.shape, self.spacing_mm, strict=True))
        if self.heart_euler_deg:
            stack, heart = Rotation.from_euler("xyz", [self.euler_deg, self.heart_euler_deg], degrees=True).as_matrix()
            x, y, z = np.tensordot(heart.T @ stack, np.meshgrid(x, y, z, indexing="ij"), axes=1)
            return x - self.centre_mm[0], y - self.centre_mm[1], z - _BASE_MM * self.scale
        edges = z - self.spacing_mm[2] / 2
        base_mm = edges[np.abs(edges - _BASE_MM * self.scale).argmin()]
        return (x - self.centre_mm[0])[:, None, None], (y - self.centre_mm[1])[:, None], z - base_mm

    def _labels(self, frame: int) -> np.ndarray:
        x, y, depth = self._points_mm()
        s = self._sizes(frame)
        radius, outer = np.hypot(x, y), taper(depth, s.outer_length)
        lv = radius < s.lv_radius * taper(depth, s.lv_length)
        rv = np.hypot(x + s.rv_offset * outer, y) < s.rv_radius * taper(depth, s.rv_length)
        return np.select([lv, radius < s.outer_radius * outer, rv], [LV, MYO, RV]).astype(np.uint8)

    def _tissues(self, frame: int, chest: np.ndarray) -> np.ndarray:
        """Draw the heart into the chest. As in real labels, trabeculae and papillary muscles lie inside the cavity."""
        x, y, depth = self._points_mm()
        s, labels = self._sizes(frame), self._labels(frame)
        cavity_mm = s.lv_radius * taper(depth, s.lv_length)
        papillary = np.hypot(x - 0.45 * cavity_mm, np.abs(y) - 0.5 * cavity_mm) < 0.15 * cavity_mm
        papillary &= np.abs(depth / s.lv_length - 0.5) < 0.25
        in_plane = ndimage.generate_binary_structure(2, 1)[..., None]
        blood = ndimage.binary_erosion((labels == LV) | (labels == RV), in_plane)
        share = taper(depth, s.rv_length)
        from_rv_mm = np.hypot(x + s.rv_offset * taper(depth, s.outer_length), y) - s.rv_radius * share
        rv_wall, rv_fat = ((from_rv_mm < mm) & (share > 0) for mm in (3, 7))
        regions = [papillary | (labels == MYO), blood, labels > 0, rv_wall, rv_fat]
        return np.select(regions, [_MUSCLE, _BLOOD, _TRABECULAE, _MUSCLE, _EPICARDIAL_FAT], chest)

    def _chest(self) -> np.ndarray:
        """Draw lungs, a liver under the heart, and a chest wall with fat."""
        x, y, _ = (mm / self.scale for mm in self._points_mm())
        body = np.hypot((x - 5) / 98, (y - 10) / 112)
        liver = np.hypot((x + 15) / 85, (y - 82) / 46) < 1
        return np.select([body > 1, body > 0.92, body > 0.76, liver], [0, _FAT, _MUSCLE, _LIVER], _LUNG)


def taper(depth_mm: np.ndarray, length_mm: float) -> np.ndarray:
    """Give a half ellipsoid's radius at a depth, as a share of its radius at the base."""
    return np.sqrt((1 - (depth_mm / length_mm) ** 2).clip(0)) * (depth_mm >= 0)


def _crescent_area(own: float, other: float, distance: float) -> float:
    """Give the area of a circle outside another, from their radii and the distance between their centres."""
    shared = 0.0
    for first, second in ((own, other), (other, own)):
        angle = 2 * math.acos(np.clip((distance**2 + first**2 - second**2) / (2 * distance * first), -1, 1))
        shared += first**2 * (angle - math.sin(angle)) / 2
    return math.pi * own**2 - shared
