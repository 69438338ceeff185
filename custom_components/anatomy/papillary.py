"""The papillary muscles and trabeculae, which a mask counts as the LV's cavity."""

import numpy as np

from custom_components.anatomy.heart import Heart

PAPILLARY = "papillary"
_FEWEST_PIXELS = 12
# The cavity's brighter pixels are blood even at ES, when muscle may fill half of it.
_BLOOD_SHARE = 0.75
_DIRECTIONS = np.stack([function(np.linspace(0, np.pi, 24, endpoint=False)) for function in (np.cos, np.sin)])


def muscle_in_cavity(heart: Heart, frame: int) -> np.ndarray | None:
    """Mark, as (X, Y, Z), the cavity's pixels that are nearer to the wall's grey level than to the blood's.

    Only those within the blood's convex outline count: a dark rim around it is wall that the contour has cut into.
    Each slice has its own two levels, since a coil's sensitivity varies. None if the blood is not bright.
    """
    image, mask = heart.image[..., frame], heart.mask[..., frame]
    muscle, contrast = np.zeros(mask.shape, bool, order="F"), 0.0
    for z in np.flatnonzero(heart.areas_mm2["lv"][:, frame]):
        plane, cavity = image[:, :, z], mask[:, :, z] == heart.labels.lv
        blood, wall = plane[cavity], plane[mask[:, :, z] == heart.labels.myo]
        if min(blood.size, wall.size) >= _FEWEST_PIXELS:
            bright, dark = _ranked(blood, _BLOOD_SHARE), _ranked(wall, 0.5)
            if bright > dark:
                muscle[:, :, z][cavity] = _enclosed(np.argwhere(cavity), blood >= (bright + dark) / 2)
            contrast += blood.size * ((bright > dark) - 0.5)
    return muscle if contrast > 0 else None


def _enclosed(points: np.ndarray, bright: np.ndarray) -> np.ndarray:
    """Mark those of (N, 2) points that are not ``bright``, and lie between bright ones in every direction."""
    blood, others = (_DIRECTIONS.T @ points.compress(chosen, axis=0).T for chosen in (bright, ~bright))
    enclosed = ~bright
    enclosed[~bright] = ((others >= blood.min(1, keepdims=True)) & (others <= blood.max(1, keepdims=True))).all(0)
    return enclosed


def _ranked(values: np.ndarray, share: float) -> float:
    rank = int(share * values.size)
    return float(np.partition(values, rank)[rank])
