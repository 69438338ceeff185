"""Plots of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from custom_components.analysis.function import Row
from custom_components.analysis.summary import ejection_fractions
from custom_components.io.files import atomic
from custom_components.labels import COLOURS, STRUCTURES

_SLICE_BINS = 8


def write_plots(folder: Path, prefix: str, scores: Sequence[Row]) -> list[str]:
    """Write one test set's violin, Bland-Altman and Dice-by-slice plots, and give their file names."""
    by_structure = {name: rows for name in STRUCTURES if (rows := [row for row in scores if row["structure"] == name])}
    figures = {
        "dice_violin": _violins(by_structure),
        "bland_altman": _bland_altman(by_structure, scores),
        "dice_by_slice": _dice_by_slice(by_structure),
    }
    for name, figure in figures.items():
        with atomic(folder / f"{prefix}{name}.png") as partial:
            figure.savefig(partial, format="png", dpi=90)
    return [f"{prefix}{name}.png" for name in figures]


def _colour(structure: str) -> tuple[float, float, float]:
    red, green, blue = np.array(COLOURS[STRUCTURES[structure]]) / 300
    return red, green, blue


def _violins(by_structure: dict[str, list[Row]]) -> Figure:
    figure = Figure((4, 3.2), layout="constrained")
    axes = figure.subplots()
    for position, (name, rows) in enumerate(by_structure.items()):
        values = [row["dice"] for row in rows]
        if len(set(values)) > 1:
            axes.violinplot(values, [position], showmedians=True, showextrema=False)
        axes.plot([position] * len(values), values, ".", color=_colour(name), alpha=0.6)
    axes.set_xticks(range(len(by_structure)), [name.upper() for name in by_structure])
    axes.set_ylabel("Dice")
    return figure


def _bland_altman(by_structure: dict[str, list[Row]], scores: Sequence[Row]) -> Figure:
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
        axes.plot((predicted + reference) / 2, errors, ".", color=_colour(name))
        for deviations, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
            axes.axhline(errors.mean() + deviations * errors.std(), color="grey", linestyle=style, linewidth=1)
        axes.set(title=f"{name.upper()} {unit}", xlabel="Mean of both", ylabel="Predicted - reference")
    return figure


def _dice_by_slice(by_structure: dict[str, list[Row]]) -> Figure:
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
        axes.plot(np.unique(bins) / (_SLICE_BINS - 1), means, "o-", color=_colour(name), label=name.upper())
    axes.set_xticks([0, 0.5, 1], ["Base", "Middle", "Apex"])
    axes.set_ylabel("Mean Dice of a slice")
    axes.legend()
    return figure
