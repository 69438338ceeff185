"""Agreement of clinical measures with their references, as a validation paper reports it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.measures.volumes import MYOCARDIUM_G_PER_ML

STATISTICS = (
    *("n", "mean", "reference_mean", "bias", "bias_low", "bias_high", "sd", "lower_limit", "upper_limit"),
    *("mean_absolute_error", "icc", "icc_low", "icc_high"),
)
_LIMIT_SDS, _UPPER_SHARE = 1.96, 0.975
_UNITS = {"ml": "ml", "pct": "%", "g": "g"}


class Reading(NamedTuple):
    """A measure by a mask and by its reference, and the score that it comes from: for a beat, that at ED."""

    value: float
    reference: float
    score: Values


def beats(scores: Sequence[Values], structure: str) -> list[tuple[Values, Values]]:
    """Give a structure's scores at ED and at ES for each pair or cine: where its reference is largest and smallest."""
    own = (row for row in scores if row["structure"] == structure and row["reference_ml"])
    ordered = [sorted(rows, key=lambda row: row["reference_ml"]) for rows in group_by(own, lambda row: row["beat"])]
    return [(rows[-1], rows[0]) for rows in ordered if len(rows) > 1]


def readings_of(scores: Sequence[Values]) -> dict[str, list[Reading]]:
    """Give EDV, ESV, EF and mass of each beat, and the volumes of what is drawn in one frame only, by column."""
    found: dict[str, list[Reading]] = {}
    phases = {side: beats(scores, side) for side in ("lv", "rv")}
    for side, own in phases.items():
        found[f"{side}_edv_ml"] = [_volume(ed) for ed, _ in own]
        found[f"{side}_esv_ml"] = [_volume(es) for _, es in own]
        found[f"{side}_ef_pct"] = [
            Reading(
                100 * (1 - es["volume_ml"] / ed["volume_ml"]), 100 * (1 - es["reference_ml"] / ed["reference_ml"]), ed
            )
            for ed, es in own
            if ed["volume_ml"]
        ]
    drawn, at_ed = [row for row in scores if row["reference_ml"]], {(ed["case"], ed["frame"]) for ed, _ in phases["lv"]}
    walls = [row for row in drawn if row["structure"] == "myo" and (row["case"], row["frame"]) in at_ed]
    found["lv_mass_g"] = [_volume(row, MYOCARDIUM_G_PER_ML) for row in walls]
    whole = {ed["beat"] for own in phases.values() for ed, _ in own}
    for row in (row for row in drawn if row["beat"] not in whole):
        found.setdefault(f"{row['structure']}_ml", []).append(_volume(row))
    return {key: readings for key, readings in found.items() if readings}


def title_of(key: str) -> tuple[str, str]:
    """Give a measure's title and unit.

    >>> title_of("lv_ef_pct"), title_of("lv_mass_g"), title_of("myo_ml")
    (('LV EF', '%'), ('LV mass', 'g'), ('MYO', 'ml'))
    """
    name, _, unit = key.rpartition("_")
    return name.upper().replace("_", " ").replace("MASS", "mass"), _UNITS[unit]


def agreement(readings: Sequence[Reading]) -> Values:
    """Give the ``STATISTICS``. Those that too few readings leave undefined are None.

    The limits are Bland and Altman's, bias ± 1.96 sample SDs. ``_low`` and ``_high`` bound 95% confidence intervals.
    """
    values, references = np.array([one[:2] for one in readings]).T
    errors = values - references
    found = {"n": len(errors), "mean": float(values.mean()), "reference_mean": float(references.mean())}
    found |= {"bias": float(errors.mean()), "mean_absolute_error": float(np.abs(errors).mean())}
    if len(errors) > 1:
        sd = float(errors.std(ddof=1))
        found |= {
            "sd": sd,
            "lower_limit": found["bias"] - _LIMIT_SDS * sd,
            "upper_limit": found["bias"] + _LIMIT_SDS * sd,
        }
        found["bias_low"], found["bias_high"] = interval_of_mean(errors)
    if len(errors) > 2 and np.ptp(values + references):
        found["icc"], found["icc_low"], found["icc_high"] = _icc(values, references)
    return {key: found.get(key) for key in STATISTICS}


def interval_of_mean(values: np.ndarray) -> tuple[float, float]:
    """Give Student's 95% confidence interval."""
    half = stats.t.ppf(_UPPER_SHARE, len(values) - 1) * stats.sem(values)
    return float(values.mean() - half), float(values.mean() + half)


def _icc(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """Give ICC(A,1), for two-way random effects and absolute agreement, with its F-based interval."""
    n, errors = len(first), first - second
    subjects, raters, residual = (first + second).var(ddof=1) / 2, n * errors.mean() ** 2 / 2, errors.var(ddof=1) / 2
    icc = float((subjects - residual) / (subjects + residual + 2 * (raters - residual) / n))
    if np.isclose(icc, 1, rtol=0, atol=1e-12):
        return 1.0, 1.0, 1.0
    # Satterthwaite's degrees of freedom, for a weighted sum of the two mean squares.
    weight = 2 * icc / (n * (1 - icc))
    of_raters, of_residual = weight * raters, (1 + weight * (n - 1)) * residual
    freedom = max((of_raters + of_residual) ** 2 / (of_raters**2 + of_residual**2 / (n - 1)), 1)
    spread = 2 * raters + (n - 2) * residual
    ratios = stats.f.ppf([_UPPER_SHARE, 1 - _UPPER_SHARE], n - 1, freedom)
    low, high = n * (subjects - ratios * residual) / (ratios * spread + n * subjects)
    return icc, float(low), float(high)


def _volume(score: Values, factor: float = 1.0) -> Reading:
    return Reading(factor * score["volume_ml"], factor * score["reference_ml"], score)
