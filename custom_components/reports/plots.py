"""Plots of an evaluation."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from custom_components.anatomy.labels import LabelSet
from custom_components.io.files import atomic
from custom_components.io.store.record import Values
from custom_components.reports.agreement import agreement, readings_of, title_of
from custom_components.reports.summary import structures_of

PLOTS = ("dice_violin", "bland_altman", "dice_by_slice")
Colours = dict[str, Any]
_SLICE_BINS, _PANELS_A_ROW = 8, 3
_LEVELS = {"bias": "Bias", "lower_limit": "-1.96 SD", "upper_limit": "+1.96 SD"}


def write_plots(
    file: Callable[[str], Path], prefix: str, scores: Sequence[Values], labels: LabelSet, short_axis: bool
) -> list[str]:
    """Write one test set's violin, Bland-Altman and, in short axis, Dice-by-slice plots, and give their file names."""
    by_structure = {name: [row for row in scores if row["structure"] == name] for name in structures_of(scores)}
    colours = {structure.key: np.array(structure.colour) / 300 for structure in labels}
    figures = [_violins(by_structure, colours), bland_altman(scores, colours)]
    if short_axis:
        figures.append(_dice_by_slice(by_structure, colours))
    names = [f"{prefix}{name}.png" for name in PLOTS[: len(figures)]]
    for name, figure in zip(names, figures, strict=True):
        with atomic(file(name)) as partial:
            figure.savefig(partial, format="png", dpi=90)
    return names


def _violins(by_structure: dict[str, list[Values]], colours: Colours) -> Figure:
    figure = Figure((4, 3.2), layout="constrained")
    axes = figure.subplots()
    for position, (name, rows) in enumerate(by_structure.items()):
        values = [row["dice"] for row in rows]
        if len(set(values)) > 1:
            parts: Any = axes.violinplot(values, [position], showmedians=True, showextrema=False)
            for part in (*parts["bodies"], parts["cmedians"]):
                part.set_color(colours.get(name, "grey"))
        axes.plot([position] * len(values), values, ".", color=colours.get(name), alpha=0.6)
    axes.set_xticks(range(len(by_structure)), [name.upper() for name in by_structure])
    axes.set_ylabel("Dice")
    return figure


def bland_altman(scores: Sequence[Values], colours: Colours) -> Figure:
    """Draw a panel for each measure, with the bias and the limits of agreement that ``summary.json`` gives."""
    panels = readings_of(scores)
    columns = min(len(panels), _PANELS_A_ROW)
    lines = math.ceil(len(panels) / columns)
    figure = Figure((4.2 * columns, 3.2 * lines), layout="constrained")
    for place, (key, readings) in enumerate(panels.items(), 1):
        axes, found, (title, unit) = figure.add_subplot(lines, columns, place), agreement(readings), title_of(key)
        values, references = np.array([one[:2] for one in readings]).T
        axes.plot(
            (values + references) / 2, values - references, ".", color=colours.get(readings[0].score["structure"])
        )
        levels = [(name, found[level]) for level, name in _LEVELS.items() if found[level] is not None]
        for name, level in levels:
            axes.axhline(level, color="grey", linestyle="-" if name == "Bias" else "--", linewidth=1)
        axes.secondary_yaxis("right").set_ticks(
            [level for _, level in levels], [f"{name}\n{level:+.1f}" for name, level in levels], fontsize=8
        )
        icc = "" if found["icc"] is None else f", ICC {found['icc']:.2f}"
        axes.set(title=f"{title} (n = {found['n']}{icc})", xlabel=f"Mean of both, {unit}")
        axes.set_ylabel(f"Mask - reference, {'points' if unit == '%' else unit}")
    return figure


def _dice_by_slice(by_structure: dict[str, list[Values]], colours: Colours) -> Figure:
    figure = Figure((4.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, rows in by_structure.items():
        depth, dice = np.array(
            [
                (z / max(len(row["dice_by_slice"]) - 1, 1), value)
                for row in rows
                for z, value in enumerate(row["dice_by_slice"])
                if value is not None
            ]
        ).T
        bins = (depth * (_SLICE_BINS - 1)).round()
        means = [dice[bins == value].mean() for value in np.unique(bins)]
        axes.plot(np.unique(bins) / (_SLICE_BINS - 1), means, "o-", color=colours.get(name), label=name.upper())
    axes.set_xticks([0, 0.5, 1], ["Base", "Middle", "Apex"])
    axes.set_ylabel("Mean Dice of a slice")
    axes.legend()
    return figure
