"""The files of an evaluation."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.common.grouping import group_by
from custom_components.io.csv_files import write_csv
from custom_components.io.files import write_bytes
from custom_components.reports import agreement, comparison
from custom_components.reports.plots import write_plots
from custom_components.reports.row import Row
from custom_components.reports.summary import structures_of, summarise

_METRIC_COLUMNS = (
    *("test_set", "group", "case", "frame", "structure", "dice", "hd_mm", "hd95_mm"),
    *("volume_ml", "reference_ml", "volume_error_ml", "uncertainty_auroc", "plane_error_deg"),
)


class TestSet(NamedTuple):
    """One set's summary, the structures in it, and its plots' file names."""

    summary: dict[str, Any]
    structures: list[str]
    plots: list[str]


def write_evaluation(file: Callable[[str], Path], rows: Sequence[Row], labels: LabelSet) -> dict[str, TestSet]:
    """Write the scores, if any case has them. The first test set is the source, with which the others are compared."""
    tested = sorted(
        (row for row in rows if row.record.details.test_set), key=lambda row: row.record.details.test_set_order
    )
    sets: dict[str, TestSet] = {}
    first: Sequence[Row] = ()
    for members in group_by(tested, lambda row: row.record.details.test_set):
        name, scores = members[0].record.details.test_set or "", [score for row in members for score in row.scores]
        if not scores:
            continue
        summary, structures = summarise(members), structures_of(scores)
        source = next(iter(sets.values())).summary if sets else summary
        drops = [source[key]["dice"] - summary[key]["dice"] for key in structures if key in source]
        summary["dice_drop"] = sum(drops) / len(drops) if drops else None
        if paired := comparison.compare(members, first):
            summary["comparison"] = paired
        first = first or members
        groups = group_by((row for row in members if row.record.details.group), lambda row: row.record.details.group)
        summary["groups"] = {group[0].record.details.group: summarise(group) for group in groups}
        short_axis = all(row.record.view == SHORT_AXIS for row in members)
        sets[name] = TestSet(summary, structures, write_plots(file, f"{name}_", scores, labels, short_axis))
    if sets:
        write_csv(file("metrics.csv"), (score for row in rows for score in row.scores), _METRIC_COLUMNS)
        write_bytes(
            file("summary.json"), json.dumps({name: one.summary for name, one in sets.items()}, indent=2).encode()
        )
        _write_table(file, sets, "agreement", agreement.STATISTICS)
        _write_table(file, sets, "comparison", comparison.STATISTICS)
    return sets


def _write_table(file: Callable[[str], Path], sets: dict[str, TestSet], key: str, columns: Sequence[str]) -> None:
    lines = [
        {"test_set": name, "measure": measure, **found}
        for name, one in sets.items()
        for measure, found in one.summary.get(key, {}).items()
    ]
    if lines:
        write_csv(file(f"{key}.csv"), lines, ("test_set", "measure", *columns))
