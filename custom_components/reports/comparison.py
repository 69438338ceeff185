"""Two sets of masks against the same references, patient by patient."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import stats

from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.reports.agreement import interval_of_mean, readings_of
from custom_components.reports.row import Row

STATISTICS = ("n", "mean", "first_mean", "difference", "difference_low", "difference_high", "p_wilcoxon")


def compare(rows: Sequence[Row], first: Sequence[Row]) -> dict[str, Values]:
    """Give the ``STATISTICS`` of each score that two sets share. A ``difference`` is ``rows`` less ``first``.

    A patient's frames are not independent, so they are averaged, and ``n`` counts patients.
    """
    others, found = _scores(first), {}
    for key, own in _scores(rows).items():
        shared = [(*own[place], others[key][place][1]) for place in own if place in others[key]]
        if means := [np.mean([one[1:] for one in same], axis=0) for same in group_by(shared, lambda one: one[0])]:
            found[key] = _paired(*np.transpose(means))
    return found


def _scores(rows: Sequence[Row]) -> dict[str, dict[tuple, tuple[str, float]]]:
    """Give each score's (patient, value) by place. Two cohorts may share a case's name, but not its volumes too."""
    patients = {row.name: row.record.details.patient_id or row.name for row in rows}
    scores = [score for row in rows for score in row.scores if score["reference_ml"]]
    values = [(f"{one['structure']}_{key}", one, one[key]) for key in ("dice", "hd95_mm") for one in scores]
    values += [("mean_dice", one, one["dice"]) for one in scores]
    for key, readings in readings_of(scores).items():
        values += [(f"{key}_absolute_error", one.score, abs(one.value - one.reference)) for one in readings]
    found: dict[str, dict[tuple, tuple[str, float]]] = defaultdict(dict)
    for key, score, value in values:
        case = score["case"].removeprefix(f"{score['test_set']}_")
        if value is not None:
            place = case, score["frame"], score["structure"], f"{score['reference_ml']:.4g}"
            found[key][place] = patients[score["case"]], value
    return found


def _paired(values: np.ndarray, first: np.ndarray) -> Values:
    differences = values - first
    found = {"n": len(values), "mean": float(values.mean()), "first_mean": float(first.mean())}
    found["difference"] = float(differences.mean())
    if len(values) > 1:
        found["difference_low"], found["difference_high"] = interval_of_mean(differences)
        found["p_wilcoxon"] = float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0
    return {key: found.get(key) for key in STATISTICS}
