"""How much of the wall is scar. Both measures are silent on a case in which none was sought."""

import numpy as np

from custom_components.anatomy import segments
from custom_components.anatomy.heart import Heart
from custom_components.anatomy.scar import NO_REFLOW
from custom_components.anatomy.thresholds import Regions, as_deviations
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case, once
from custom_components.measures.volumes import MYOCARDIUM_G_PER_ML
from custom_components.measures.wall import SEGMENTS_KEY, sided, wall_of

SHARE_KEY, TRANSMURALITY_KEY, DEVIATIONS_KEY = "_scar_by_segment", "_transmurality_by_segment", "_scar_deviations"
# Above this, a segment is not expected to recover after revascularisation (Kim et al., NEJM 343:1445, 2000).
_TRANSMURAL_PCT = 50


class Scar(Measure):
    """Infarct and no-reflow together, in the whole wall and in each segment, and the LV's mass."""

    views = (SHORT_AXIS,)
    needs_image = False
    columns = (
        Column("scar_pct", "Scar", "%", optional=True),
        Column("scar_g", "Scar mass", "g", optional=True),
        Column("no_reflow_g", "No-reflow mass", "g", optional=True),
        Column("transmural_segments", "Segments over 50% transmural", digits=0, optional=True),
    )

    def of_frame(self, case: Case, frame: int) -> Values:
        if case.scar is None:
            return {}
        heart = case.heart
        scar, wall = heart.crop(case.scar)[..., frame], heart.mask[..., frame] == case.labels.myo
        values: Values = {
            "scar_pct": _share_pct(heart, scar, wall) if wall.any() else None,
            "scar_g": _mass_g(heart, scar > 0),
            "no_reflow_g": _mass_g(heart, scar == NO_REFLOW),
            "lv_mass_g": _mass_g(heart, wall),
        }
        rings = wall_of(case, frame)
        if rings is None or (septum_rad := segments.find_septum(rings)) is None:
            return values
        marked = (scar > 0).T[rings.slices][wall.T[rings.slices]]
        depths = segments.segment_depths(rings, marked, _radii_mm(heart, frame, rings.slices), septum_rad)
        values[SHARE_KEY] = _percent(segments.segment_shares(rings, marked, septum_rad))
        values[TRANSMURALITY_KEY] = _percent(depths)
        return values | {"transmural_segments": sum((pct or 0) > _TRANSMURAL_PCT for pct in values[TRANSMURALITY_KEY])}


class ScarThresholds(Measure):
    """The share of the wall by FWHM and by n-SD; see :class:`Regions`. Also the network's, if it did not make the scar.

    Args:
        deviations: the n of n-SD.
    """

    views = (SHORT_AXIS,)

    def __init__(self, deviations: int = 5) -> None:
        self.deviations = as_deviations(deviations)
        self.columns = (
            Column("scar_network_pct", "Scar by the network", "%", optional=True),
            Column("scar_fwhm_pct", "Scar by FWHM", "%", optional=True),
            Column(f"scar_{deviations}sd_pct", f"Scar by {deviations} SD", "%", optional=True),
        )

    def of_frame(self, case: Case, frame: int) -> Values:
        if case.scar is None:
            return {}
        if (regions := regions_of(case, frame)) is None:
            return blank("scar", "The scar's thresholds are blank: too little healthy wall shows its grey level.")
        network = None if case.network_scar is None else regions.guide
        scars = zip(self.columns, (network, regions.by_fwhm(), regions.by_deviations(self.deviations)), strict=True)
        shares = {column.key: _share_pct(case.heart, scar, regions.wall) for column, scar in scars if scar is not None}
        return shares | {DEVIATIONS_KEY: self.deviations}


@once
def regions_of(case: Case, frame: int) -> Regions | None:
    """Place a frame's regions. None if there are none."""
    guide = case.scar if case.network_scar is None else case.network_scar
    return None if guide is None else Regions.of(case.heart, guide, frame)


def scar_by_segment(values: Values, key: str = SHARE_KEY) -> list[float | None] | None:
    """Give each segment's share of scar, or its transmurality, in percent. None if no scar was sought."""
    if "scar_g" not in values:
        return None
    if not values.get(SEGMENTS_KEY) or key not in values:
        return [None] * segments.SEGMENTS
    return sided(values[key], values[SEGMENTS_KEY]["side"])


def _radii_mm(heart: Heart, frame: int, slices: np.ndarray) -> np.ndarray:
    """Give each pixel of the wall its distance from the cavity's centroid, in the order of ``Wall.sectors``."""
    offsets = [
        np.argwhere(plane == heart.labels.myo) - np.argwhere(plane == heart.labels.lv).mean(axis=0)
        for plane in heart.mask[..., frame].T[slices]
    ]
    return np.linalg.norm(np.vstack(offsets) @ heart.world_from_voxel[:3, 1::-1].T, axis=1)


def _percent(shares: np.ndarray) -> list[float | None]:
    return [None if np.isnan(share) else round(100 * share, 1) for share in shares.tolist()]


def _share_pct(heart: Heart, scar: np.ndarray, wall: np.ndarray) -> float:
    return 100 * _mass_g(heart, scar > 0) / _mass_g(heart, wall)


def _mass_g(heart: Heart, part: np.ndarray) -> float:
    return float(part.sum(axis=(0, 1)) @ heart.slab_mm) * heart.pixel_area_mm2 / 1000 * MYOCARDIUM_G_PER_ML
