"""Where the AHA's 16 segments lie in a wall: which way the septum is, and which side of it is anterior."""

import numpy as np

from custom_components.anatomy.wall import ANGLES_RAD, RAYS, Wall

SEGMENTS = 16
_AROUND = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
NAMES = (
    *(f"{level} {side}" for level in ("basal", "mid") for side in _AROUND),
    *(f"apical {side}" for side in ("anterior", "septal", "inferior", "lateral")),
)
# The segment, from 0, that each becomes when anterior and inferior swap. Two stay themselves.
MIRRORED = (3, 2, 1, 0, 5, 4, 9, 8, 7, 6, 11, 10, 14, 13, 12, 15)
# From the inferior to the anterior wall of a heart that lies as usual, in RAS: mostly towards the head.
_USUAL_ANTERIOR = np.array([-0.3, 0.3, 0.9])
_LEAST_COSINE = 0.3
_ALONG_AN_AXIS = 1 - 1e-6
_TOUCHING_MM = 4.0
_FEWEST_PIXELS = 5
_FEWEST_SLICES = 4
_LEAST_TURN_DEG = 12.0
_LEAN_WEIGHT = 3.0


def segment_at(level: int, from_septum_rad: np.ndarray | float) -> np.ndarray:
    """Give segments, from 0, for a third of the LV and angles from the septum's middle towards the anterior wall.

    >>> segment_at(0, np.radians([90, 30, -30, -90])) + 1, segment_at(2, np.radians([90, 0, -90, 180])) + 1
    (array([1, 2, 3, 4]), array([13, 14, 15, 16]))
    """
    count = 4 if level == 2 else 6
    return 6 * level + np.floor((np.pi / 2 - from_septum_rad) * count / (2 * np.pi) + 0.5).astype(int) % count


def segment_of(wall: Wall, ring: int, ray: int, septum_rad: float) -> int:
    """Give the segment, from 0, of a point of the wall, as if the anterior wall lay at larger angles."""
    return int(segment_at(int(wall.levels[:, ring].argmax()), ANGLES_RAD[ray] - septum_rad))


def segment_means(wall: Wall, by_ray: np.ndarray, septum_rad: float) -> np.ndarray:
    """Average (N, RAYS) values over each segment, as if the anterior wall lay at larger angles than the septum.

    A third in which no slice has a ring gives NaN.
    """
    return _ratios(wall.shares, by_ray, np.ones_like(by_ray), septum_rad)


def segment_shares(wall: Wall, marked: np.ndarray, septum_rad: float) -> np.ndarray:
    """Give, likewise, the share of each segment's volume that is marked, with a flag for each of ``wall.sectors``."""
    part, whole = (np.bincount(wall.sectors, own, wall.inner_mm.size).reshape(-1, RAYS) for own in (marked, None))
    return _ratios(wall.levels, part, whole, septum_rad)


def segment_depths(wall: Wall, marked: np.ndarray, radii_mm: np.ndarray, septum_rad: float) -> np.ndarray:
    """Give, likewise, the mean over each segment's rays of the share of the wall's thickness that is marked.

    A ray widens outwards, so a pixel stands for a length of it that falls with the pixel's radius.
    """
    lengths = 1 / radii_mm.clip(1)
    part, whole = (np.bincount(wall.sectors, own, wall.inner_mm.size) for own in (marked * lengths, lengths))
    depths = np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
    return _ratios(wall.shares, depths.reshape(-1, RAYS), (whole > 0).reshape(-1, RAYS), septum_rad)


def _ratios(weights: np.ndarray, above: np.ndarray, below: np.ndarray, septum_rad: float) -> np.ndarray:
    segments = np.concatenate([segment_at(level, ANGLES_RAD - septum_rad) for level in range(3)])
    above, below = (np.bincount(segments, (weights @ by_ray).ravel()) for by_ray in (above, below))
    return np.divide(above, below, out=np.full(SEGMENTS, np.nan), where=below > 0)


def find_septum(wall: Wall) -> float | None:
    """Give the angle of the middle of the RV's contact with the middle third of the wall, if there is any."""
    touching = (wall.rv_depth_mm < _TOUCHING_MM) & (wall.levels[1][wall.rv_ring] > 0)
    if np.count_nonzero(touching) < _FEWEST_PIXELS:
        return None
    directions = np.exp(1j * ANGLES_RAD)[wall.rv_ray[touching]]
    return float(np.angle((directions * wall.levels[1][wall.rv_ring[touching]]).sum()))


def anterior_by_header(wall: Wall, septum_rad: float) -> int:
    """Give 1 if the anterior wall lies at larger angles than the septum, -1 if at smaller ones, and 0 if unknown.

    No heart's short axis is exactly axial, coronal or sagittal, but a header without orientation reads so.
    """
    if np.abs(np.cross(*wall.world_from_plane.T)).max() > _ALONG_AN_AXIS:
        return 0
    cosine = _USUAL_ANTERIOR @ wall.world_from_plane @ [-np.sin(septum_rad), np.cos(septum_rad)]
    return int(np.sign(cosine)) if abs(cosine) >= _LEAST_COSINE else 0


def anterior_by_anatomy(wall: Wall, septum_rad: float) -> int:
    """Answer as :func:`anterior_by_header` does, from the RV's shape, if its two signs are clear and agree.

    Towards the base the RV turns to the anterior side, into its outflow tract. Within a slice it is deepest on the
    inferior side, at its acute margin.
    """
    turn_deg, lean_deg = _rv_shape(wall, septum_rad)
    side = int(np.sign(turn_deg))
    clear = abs(turn_deg) >= _LEAST_TURN_DEG and side * (turn_deg - _LEAN_WEIGHT * lean_deg) >= 2 * _LEAST_TURN_DEG
    return side if clear else 0


def _rv_shape(wall: Wall, septum_rad: float) -> tuple[float, float]:
    """Give how far the RV turns from apex to base, and how far its depth lies off the middle of its contact."""
    count, ring = len(wall.slices), wall.rv_ring
    angles_deg = ((np.degrees(ANGLES_RAD - septum_rad) + 180) % 360 - 180)[wall.rv_ray]
    touching = wall.rv_depth_mm < _TOUCHING_MM
    contacts = np.bincount(ring, touching, count)
    if np.count_nonzero(contacts >= _FEWEST_PIXELS) < _FEWEST_SLICES:
        return 0.0, 0.0
    height = (wall.slices[-1] - wall.slices[ring]) / (wall.slices[-1] - wall.slices[0])
    height -= height.mean()
    middles_deg = np.bincount(ring, angles_deg * touching, count) / contacts.clip(1)
    weights = (wall.levels[1:].sum(axis=0) * (contacts > 0))[ring] * wall.rv_depth_mm.clip(1e-3)
    return height @ angles_deg / (height @ height), weights @ (angles_deg - middles_deg[ring]) / weights.sum()
