"""Checks on late enhancement. They are silent where no scar was sought, and trust a scar that a reader corrected."""

from collections.abc import Iterator

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.checks.base import Check, flag_at
from custom_components.geometry.grids import reorient
from custom_components.measures.case import Case
from custom_components.measures.scar import DEVIATIONS_KEY, regions_of

# Air and lung, which have no signal, fill at least this much of a slice.
_AIR_PERCENTILE = 20
# Only a phase-sensitive image, whose signal has a sign, reaches this share of the blood's signal below air.
_BELOW_AIR = 0.3
_METHODS = {
    "scar_pct": "in the mask",
    "scar_network_pct": "by the network",
    "scar_fwhm_pct": "by FWHM",
    "scar_5sd_pct": "by 5 SD",
}


class SmallScar(Check):
    """The scar is under ``least_pct`` of the wall, which an artefact in a healthy heart can be too."""

    views = (SHORT_AXIS,)

    def __init__(self, least_pct: float = 5.0) -> None:
        self.least_pct = least_pct

    def of_case(self, case: Case) -> Iterator[Flag]:
        pct = case.values.get("scar_pct")
        if case.scar is not None and not case.scar_corrected and pct and pct < self.least_pct:
            z = int(np.count_nonzero(case.heart.crop(case.scar)[..., case.ed_frame], axis=(0, 1)).argmax())
            text = f"The scar is only {pct:.1f}% of the wall, and may be an artefact. Look at {{place}}."
            yield flag_at(case, text, [z])


class ScarMethodsDisagree(Check):
    """FWHM or 5 SD gives a share of the wall that is far from that of the scar which placed their regions.

    Another number of deviations is meant to give another share, so it is not compared.

    Args:
        fwhm_points, sd_points: the most that each may differ. 5 SD follows the noise, and so strays in sound cases too.
    """

    views = (SHORT_AXIS,)
    needs_image = True

    def __init__(self, fwhm_points: float = 5.0, sd_points: float = 15.0) -> None:
        self.most_points = {"scar_fwhm_pct": fwhm_points, "scar_5sd_pct": sd_points}

    def of_case(self, case: Case) -> Iterator[Flag]:
        values = case.values
        if DEVIATIONS_KEY not in values or case.scar_corrected:
            return
        own = "scar_network_pct" if "scar_network_pct" in values else "scar_pct"
        shares = {key: values[key] for key in (own, *self.most_points) if values.get(key) is not None}
        if any(abs(shares[key] - shares[own]) > most for key, most in self.most_points.items() if key in shares):
            listed = ", ".join(f"{pct:.0f}% {_METHODS[key]}" for key, pct in shares.items())
            yield Flag(f"The methods disagree on the scar: {listed}. Compare them in thresholds.png, and correct it.")


class WallNotNulled(Check):
    """In most slices the remote wall is grey, as with a wrong inversion time, or is hardly darker than the blood.

    Args:
        most_signal: the wall's signal as a share of the blood's. It holds for magnitude images only, since a
            phase-sensitive one keeps its contrast without nulling.
        least_contrast: by how many of the wall's standard deviations the blood must be brighter.
    """

    views = (SHORT_AXIS,)
    needs_image = True

    def __init__(self, most_signal: float = 0.35, least_contrast: float = 3.0) -> None:
        self.most_signal, self.least_contrast = most_signal, least_contrast

    def of_case(self, case: Case) -> Iterator[Flag]:
        regions, heart, frame = regions_of(case, case.ed_frame), case.heart, case.ed_frame
        if regions is None:
            return
        blood = heart.mask[..., frame] == case.labels.lv
        slices = np.flatnonzero(blood.any(axis=(0, 1)) & regions.remote.any(axis=(0, 1)))
        whole, poor = reorient(case.scan.voxels, np.eye(4), heart.orientation)[0], 0
        for z in slices:
            bright, dark = np.median(regions.image[..., z][blood[..., z]]), regions.mean[z]
            darkest, air = _low_levels(whole[..., z, frame])
            magnitude = air - darkest < _BELOW_AIR * (bright - air)
            grey = magnitude and dark - air > self.most_signal * (bright - air)
            poor += bool(grey or bright - dark < self.least_contrast * regions.deviation[z])
        if poor > len(slices) / 2:
            yield Flag(
                "The healthy wall is not nulled, or is hardly darker than the blood, so the scar is unreliable. "
                "Check the inversion time, and use the phase-sensitive series if there is one."
            )


def _low_levels(plane: np.ndarray) -> np.ndarray:
    """Give the darkest grey level and that of air. Pixels at the minimum do not count, since they may be padding."""
    finite = plane[np.isfinite(plane)].astype(float)
    signal = finite[finite > finite.min(initial=np.inf)]
    return np.percentile(signal, (1, _AIR_PERCENTILE)) if signal.size else np.zeros(2)
