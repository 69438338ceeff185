"""How much of the wall is scar. Both measures are silent on a case in which none was sought."""

import numpy as np
from scipy import ndimage

from custom_components.anatomy import segments
from custom_components.anatomy.scar import INFARCT, NO_REFLOW
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case
from custom_components.measures.volumes import MYOCARDIUM_G_PER_ML
from custom_components.measures.wall import SEGMENTS_KEY, sided, wall_of

_BY_SEGMENT_KEY = "_scar_by_segment"
_FEWEST_REMOTE_PIXELS = 20
# The brightest pixel is noise, or blood.
_PEAK_PERCENTILE = 98


class Scar(Measure):
    """Infarct and no-reflow together, in the whole wall and in each segment."""

    views = (SHORT_AXIS,)
    needs_image = False
    columns = (
        Column("scar_pct", "Scar", "%", optional=True),
        Column("scar_g", "Scar mass", "g", optional=True),
        Column("no_reflow_g", "No-reflow mass", "g", optional=True),
    )

    def of_frame(self, case: Case, frame: int) -> Values:
        if case.scar is None:
            return {}
        scar, wall = case.heart.crop(case.scar)[..., frame], case.heart.mask[..., frame] == case.labels.myo
        values: Values = {
            "scar_pct": 100 * _mass_g(case, scar > 0) / _mass_g(case, wall) if wall.any() else None,
            "scar_g": _mass_g(case, scar > 0),
            "no_reflow_g": _mass_g(case, scar == NO_REFLOW),
        }
        rings = wall_of(case, frame)
        if rings and (septum_rad := segments.find_septum(rings)) is not None:
            marked = (scar > 0).T[rings.slices][wall.T[rings.slices]]
            shares = segments.segment_shares(rings, marked, septum_rad)
            values[_BY_SEGMENT_KEY] = [None if np.isnan(share) else round(100 * share, 1) for share in shares.tolist()]
        return values


class ScarThresholds(Measure):
    """The share of the wall that two thresholds give, with the network in the place of the reader who draws regions.

    Remote wall is what the network calls healthy, away from its edges. Both shares include the network's no-reflow,
    which is dark. Neither depends on the image's scale or offset.

    Args:
        deviations: the n of n-SD, whose threshold lies that many standard deviations above each slice's remote wall.
            That of FWHM lies halfway from the remote wall to the infarct's peak.
    """

    views = (SHORT_AXIS,)

    def __init__(self, deviations: int = 5) -> None:
        self.deviations = deviations
        self.columns = (
            Column("scar_fwhm_pct", "Scar by FWHM", "%", optional=True),
            Column(f"scar_{deviations}sd_pct", f"Scar by {deviations} SD", "%", optional=True),
        )

    def of_frame(self, case: Case, frame: int) -> Values:
        if case.scar is None:
            return {}
        heart = case.heart
        image, scar = np.nan_to_num(heart.image[..., frame].astype(float)), heart.crop(case.scar)[..., frame]
        wall = heart.mask[..., frame] == case.labels.myo
        remote = ndimage.binary_erosion(wall & (scar == 0), ndimage.generate_binary_structure(2, 1)[..., None])
        if np.count_nonzero(remote) < _FEWEST_REMOTE_PIXELS:
            return blank("scar", "The scar's thresholds are blank: too little healthy wall shows its grey level.")
        samples = [image[..., z][remote[..., z]] for z in range(image.shape[2])]
        samples = [own if own.size >= _FEWEST_REMOTE_PIXELS else image[remote] for own in samples]
        mean, deviation = np.transpose([(own.mean(), own.std()) for own in samples])
        peak = np.percentile(image[scar == INFARCT], _PEAK_PERCENTILE) if (scar == INFARCT).any() else np.inf
        thresholds = ((mean + peak) / 2, mean + self.deviations * deviation)
        return {
            column.key: 100 * _mass_g(case, wall & ((image > level) | (scar == NO_REFLOW))) / _mass_g(case, wall)
            for column, level in zip(self.columns, thresholds, strict=True)
        }


def scar_by_segment(values: Values) -> list[float | None] | None:
    """Give each segment's share of scar in percent, or None if no scar was sought."""
    if "scar_g" not in values:
        return None
    if not values.get(SEGMENTS_KEY) or _BY_SEGMENT_KEY not in values:
        return [None] * segments.SEGMENTS
    return sided(values[_BY_SEGMENT_KEY], values[SEGMENTS_KEY]["side"])


def _mass_g(case: Case, part: np.ndarray) -> float:
    heart = case.heart
    return float(part.sum(axis=(0, 1)) @ heart.slab_mm) * heart.pixel_area_mm2 / 1000 * MYOCARDIUM_G_PER_ML
