"""Figures for a paper: each main measure by group, with a point for each patient."""

import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from custom_components.io.files import atomic
from custom_components.measures.base import Column
from custom_components.reports.statistics import few_labels, groups_of, one_per_patient
from custom_components.reports.subjects import Subject
from custom_components.reports.typefaces import families_for

# Of each, the first that every patient with any of them has.
_MEASURES = (
    *(("lv_edv_ml_m2", "lv_edv_ml"), ("lv_ef_pct",), ("lv_mass_g_m2", "lv_mass_g")),
    *(("rv_edv_ml_m2", "rv_edv_ml"), ("rv_ef_pct",), ("scar_pct",)),
)
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLUMN_INCHES = 3.4
_GOLDEN = 0.618


def write_figures(
    file: Callable[[str], Path], cohort: Sequence[Subject], columns: Sequence[Column], labels: Sequence[str]
) -> None:
    """Write ``figures/MEASURE.svg`` and ``.png``, a journal's column wide. A box shows the median and the quartiles."""
    groups, known = groups_of(cohort, few_labels(labels)), {column.key: column for column in columns}
    for keys in _MEASURES:
        found = {
            key: {name: one_per_patient(group, key) for name, group in groups.items()} for key in keys if key in known
        }
        key = max(found, key=lambda key: sum(map(len, found[key].values())), default="")
        values = {name: [one.numbers[key] for one in held] for name, held in found.get(key, {}).items() if held}
        if values:
            style = _STYLE | {"font.family": [*families_for("".join(values)), "sans-serif"]}
            with matplotlib.rc_context(style):  # type: ignore[arg-type]
                figure = _by_group(values, known[key], "Not given" if any(labels) else "All")
                for kind in ("svg", "png"):
                    with atomic(file(f"figures/{key}.{kind}")) as partial:
                        figure.savefig(partial, format=kind, dpi=300)


def _by_group(values: dict[str, list[float]], column: Column, unnamed: str) -> Figure:
    """Groups lie one under another, so that long names have room."""
    names = [
        f"{textwrap.fill(name or unnamed, 21, max_lines=3, placeholder='…')}\n(n = {len(own)})"
        for name, own in values.items()
    ]
    height = 0.6 + len(names) * (0.2 + 0.14 * max(name.count("\n") + 1 for name in names))
    figure = Figure((_COLUMN_INCHES, height), layout="constrained")
    axes = figure.subplots()
    for place, own in enumerate(values.values()):
        low, median, high = np.percentile(own, (25, 50, 75))
        axes.barh(place, high - low, 0.7, low, color="#dbe6f1", edgecolor="#164472", linewidth=0.6)
        axes.vlines(median, place - 0.35, place + 0.35, color="#164472", linewidth=1.4)
        spread = (0.5 + np.arange(len(own)) * _GOLDEN) % 1 - 0.5
        axes.plot(own, place + 0.5 * spread, "o", color="#18202a", markersize=2.2, markeredgewidth=0, alpha=0.7)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"{column.title} ({column.unit})", ylim=(len(names) - 0.5, -0.5))
    return figure
