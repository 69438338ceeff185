"""Scores over a cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from custom_components.analysis.function import Row
from custom_components.grouping import group_by
from custom_components.labels import STRUCTURES


def ejection_fractions(scores: Sequence[Row], structure: str) -> list[tuple[float, float]]:
    """Give (predicted, reference) EF for each pair or cine, at the reference LV's largest and smallest frames."""
    fractions = []
    for rows in group_by(scores, lambda row: row.get("pair") or row["case"]):
        lv = sorted((row for row in rows if row["structure"] == "lv"), key=lambda row: row["reference_ml"])
        own = {(row["case"], row["frame"]): row for row in rows if row["structure"] == structure}
        ed, es = (own.get((row["case"], row["frame"])) for row in (lv[-1], lv[0])) if len(lv) > 1 else (None, None)
        if ed and es and ed["volume_ml"] and ed["reference_ml"]:
            predicted, reference = (100 * (1 - es[key] / ed[key]) for key in ("volume_ml", "reference_ml"))
            fractions.append((predicted, reference))
    return fractions


def summarise(scores: Sequence[Row], results: Sequence[Row]) -> dict[str, Any]:
    """Average the scores of one test set. An empty mask keeps its Dice of 0, has no distances, and is counted.

    A structure that no reference in the set holds is not scored.
    """
    labelled = [name for name in STRUCTURES if any(row["reference_ml"] for row in scores if row["structure"] == name)]
    scores = [row for row in scores if row["structure"] in labelled]
    by_case = {rows[0]["case"]: _mean(rows, "dice") for rows in group_by(scores, lambda row: row["case"])}
    summary: dict[str, Any] = {
        "cases": len(results),
        "failed": sum(row["status"] == "failed" for row in results),
        "flagged": sum(row["status"] == "check" for row in results),
        "mean_dice": _mean(scores, "dice"),
    }
    worst = sorted(by_case, key=lambda case: by_case[case] or 0)[: max(round(len(by_case) / 10), 1)]
    summary["worst_tenth"] = len(worst)
    summary["worst_tenth_flagged"] = sum(row["status"] == "check" for row in results if row["case"] in worst)
    ranked = [
        (row["confidence"], by_case[row["case"]]) for row in results if "confidence" in row and row["case"] in by_case
    ]
    if min((len(set(values)) for values in zip(*ranked, strict=True)), default=0) > 2:
        summary["confidence_dice_spearman"] = float(stats.spearmanr(ranked).statistic)
    if (area := _mean([row for row in scores if row["structure"] == labelled[0]], "uncertainty_auroc")) is not None:
        summary["uncertainty_auroc"] = area
    if angles_deg := [row["plane_error_deg"] for row in results if "plane_error_deg" in row]:
        summary["median_plane_error_deg"] = float(np.median(angles_deg))
    return summary | {name: _structure(scores, name) for name in labelled}


def _structure(scores: Sequence[Row], name: str) -> dict[str, Any]:
    rows = [row for row in scores if row["structure"] == name]
    summary = {key: _mean(rows, key) for key in ("dice", "hd_mm", "hd95_mm", "volume_error_ml")}
    summary["dice_sd"] = float(np.std([row["dice"] for row in rows]))
    summary["absolute_volume_error_ml"] = float(np.mean([abs(row["volume_error_ml"]) for row in rows]))
    summary["empty_masks"] = sum(not row["volume_ml"] for row in rows)
    errors = [predicted - reference for predicted, reference in ejection_fractions(scores, name)]
    if errors and name != "myo":
        summary |= {"ef_bias_points": float(np.mean(errors)), "ef_error_points": float(np.mean(np.abs(errors)))}
    return summary


def _mean(rows: Sequence[Row], key: str) -> float | None:
    values = [row[key] for row in rows if row.get(key) is not None]
    return float(np.mean(values)) if values else None
