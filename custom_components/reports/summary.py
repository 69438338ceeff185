"""Scores over a cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.reports.agreement import Reading, agreement, readings_of
from custom_components.reports.row import CHECK, FAILED, MISSING, Row


def structures_of(scores: Sequence[Values]) -> list[str]:
    """Give the structures that any reference holds."""
    held = {row["structure"] for row in scores if row["reference_ml"]}
    return sorted(held, key=lambda key: ({"lv": 0, "myo": 1, "rv": 2}.get(key, 3), key))


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    """Average the scores of some cases. An empty mask keeps its Dice of 0, has no distances, and is counted.

    A structure that no reference among them holds is not scored.
    """
    scores = [score for row in rows for score in row.scores]
    labelled = structures_of(scores)
    scores = [score for score in scores if score["structure"] in labelled]
    by_case = {own[0]["case"]: _mean(own, "dice") for own in group_by(scores, lambda score: score["case"])}
    worst = sorted(by_case, key=lambda case: by_case[case] or 0)[: max(round(len(by_case) / 10), 1)]
    summary: dict[str, Any] = {
        "cases": len(rows),
        "failed": sum(row.status in (FAILED, MISSING) for row in rows),
        "flagged": sum(row.status == CHECK for row in rows),
        "corrected": sum(row.values.get("mask") == "corrected" for row in rows),
        "mean_dice": _mean(scores, "dice"),
        "worst_tenth": len(worst),
        "worst_tenth_flagged": sum(row.status == CHECK for row in rows if row.name in worst),
    }
    ranked = [
        (row.values["confidence"], by_case[row.name])
        for row in rows
        if row.name in by_case and "confidence" in row.values
    ]
    if min((len(set(values)) for values in zip(*ranked, strict=True)), default=0) > 2:
        summary["confidence_dice_spearman"] = float(stats.spearmanr(ranked).statistic)
    frames = [own[0] for own in group_by(scores, lambda score: (score["case"], score["frame"]))]
    if (area := _mean(frames, "uncertainty_auroc")) is not None:
        summary["uncertainty_auroc"] = area
    if angles_deg := [row.values["_plane_error_deg"] for row in rows if "_plane_error_deg" in row.values]:
        summary["median_plane_error_deg"] = float(np.median(angles_deg))
    if scars := [row.values["_scar_score"] for row in rows if "_scar_score" in row.values]:
        summary["scar"] = _scar(scars)
    readings = readings_of(scores)
    summary |= {name: _structure(scores, name, readings) for name in labelled}
    return summary | {"agreement": {key: agreement(own) for key, own in readings.items()}}


def _scar(scores: Sequence[Values]) -> dict[str, Any]:
    """Dice and the share inside the wall are those of the cases that have scar."""
    errors = [{key: abs(points) for key, points in score["errors_points"].items()} for score in scores]
    keys = dict.fromkeys(key for own in errors for key in own)
    means = {key: _mean(scores, key) for key in ("dice", "inside_wall", "rightly_called")}
    return means | {f"{key}_error_points": _mean(errors, key) for key in keys}


def _structure(scores: Sequence[Values], name: str, readings: dict[str, list[Reading]]) -> dict[str, Any]:
    rows = [row for row in scores if row["structure"] == name]
    summary = {key: _mean(rows, key) for key in ("dice", "hd_mm", "hd95_mm", "volume_error_ml")}
    summary["dice_sd"] = float(np.std([row["dice"] for row in rows]))
    summary["worst_dice"] = min(row["dice"] for row in rows)
    summary["absolute_volume_error_ml"] = float(np.mean([abs(row["volume_error_ml"]) for row in rows]))
    summary["empty_masks"] = sum(not row["volume_ml"] for row in rows)
    if errors := [one.value - one.reference for one in readings.get(f"{name}_ef_pct", ())]:
        edv_errors = [100 * (one.value - one.reference) / one.reference for one in readings[f"{name}_edv_ml"]]
        summary["median_edv_error_pct"] = float(np.median(edv_errors))
        summary |= {"ef_bias_points": float(np.mean(errors)), "ef_error_points": float(np.mean(np.abs(errors)))}
        summary["worst_ef_error_points"] = float(np.abs(errors).max())
    return summary


def _mean(rows: Sequence[Values], key: str) -> float | None:
    values = [row[key] for row in rows if row.get(key) is not None]
    return float(np.mean(values)) if values else None
