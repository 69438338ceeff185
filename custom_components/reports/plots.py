"""Plots of an evaluation."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from custom_components.anatomy.labels import LabelSet
from custom_components.io.files import atomic
from custom_components.io.store.record import Values
from custom_components.reports.summary import ejection_fractions, structures_of

PLOTS = ("dice_violin", "bland_altman", "dice_by_slice")
Colours = dict[str, Any]
_SLICE_BINS = 8


def write_plots(
    file: Callable[[str], Path], prefix: str, scores: Sequence[Values], labels: LabelSet, short_axis: bool
) -> list[str]:
    """Write one test set's violin, Bland-Altman and, in short axis, Dice-by-slice plots, and give their file names."""
    by_structure = {name: [row for row in scores if row["structure"] == name] for name in structures_of(scores)}
    colours = {structure.key: np.array(structure.colour) / 300 for structure in labels}
    figures = [_violins(by_structure, colours), _bland_altman(by_structure, scores, colours)]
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


def _bland_altman(by_structure: dict[str, list[Values]], scores: Sequence[Values], colours: Colours) -> Figure:
    panels = {
        (name, "volume, ml"): [(row["volume_ml"], row["reference_ml"]) for row in rows]
        for name, rows in by_structure.items()
    }
    panels |= {(name, "EF, %"): pairs for name in ("lv", "rv") if (pairs := ejection_fractions(scores, name))}
    figure = Figure((2.8 * len(panels), 3.2), layout="constrained")
    for axes, ((name, unit), pairs) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        predicted, reference = np.array(pairs).T
        errors = predicted - reference
        axes.plot((predicted + reference) / 2, errors, ".", color=colours.get(name))
        for deviations, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
            axes.axhline(errors.mean() + deviations * errors.std(), color="grey", linestyle=style, linewidth=1)
        axes.set(title=f"{name.upper()} {unit}", xlabel="Mean of both", ylabel="Predicted - reference")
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
