"""What is said of a fine-tuned bundle. It speaks of counts and scores, and names no patient and no path."""

import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from custom_components.reports.agreement import title_of

Summary = dict[str, Any]
_WIDTH, _FEW_PATIENTS = 120, 10
_POINTS = " error, points"
_REVIEWED = " These labels began as a network's masks, which favours that network."
_NOT_MEASURED = (
    "What the weights lose on other data, such as ACDC, was not measured. Expect a loss where the labels' conventions "
    "differ; `finetune --check_on` measures it."
)


class Trial(NamedTuple):
    """One test set's summary by the starting and by the new weights."""

    before: Summary
    after: Summary

    def table(self) -> str:
        """Put each figure before beside after, as Markdown whose columns line up in a terminal too."""
        before, after = _figures(self.before), _figures(self.after)
        lines = [("Figure", "Before", "After"), *((name, before.get(name, "-"), after[name]) for name in after)]
        width = max(len(line[0]) for line in lines)
        lines.insert(1, ("-" * width, "-----:", "-----:"))
        return "\n".join(f"| {name:{width}} | {first:>6} | {second:>6} |" for name, first, second in lines)

    def verdict(self) -> str:
        """Say which way the mean Dice went, and whether the figure that a study would report went the other."""
        before, after = (round(one["mean_dice"], 3) for one in self)
        if after < before:
            return f"The result is worse than the starting weights: mean Dice fell from {before:.3f} to {after:.3f}."
        text = f"Mean Dice {f'rose from {before:.3f} to' if after > before else 'stayed at'} {after:.3f}."
        first, second = _figures(self.before), _figures(self.after)
        keys = [key for key in ("LV EF", "RV EF", "Scar") if key + _POINTS in first.keys() & second.keys()]
        worse = [key for key in keys if float(second[key + _POINTS]) > float(first[key + _POINTS])]
        return f"{text} The error got worse for: {', '.join(worse)}." if worse else text


@dataclass(frozen=True, kw_only=True)
class Finetuning:
    """How a bundle came about.

    Attributes:
        ancestry: the ``bundle``, ``version`` and starting ``weights_sha256`` of each parent, the nearest first.
        own_start: the starting weights were not the nearest parent's own.
        patients, stacks: those that trained.
        recipe: the settings of the training, by title.
        reviewed: the labels are a network's masks that a reader accepted or corrected.
        held_out, other: the scores of the data's held-out patients, and of another data set.
    """

    name: str
    ancestry: list[dict[str, str]]
    own_start: bool
    class_names: list[str]
    patients: int
    stacks: int
    held_out_patients: int
    recipe: dict[str, Any]
    reviewed: bool
    held_out: Trial | None
    other: Trial | None

    def results(self) -> str:
        """Give the tables and what they mean."""
        parts = ["No patient was held out, so these weights were not scored on data like theirs."]
        if self.held_out:
            about = f"Held-out patients: {self.held_out_patients}. They neither trained the weights nor chose them."
            about += " Errors are mean absolute differences from the labels."
            about += " So few give only a rough figure." * (self.held_out_patients < _FEW_PATIENTS)
            about += _REVIEWED * self.reviewed
            parts = [about, self.held_out.table(), self.held_out.verdict()]
        if self.other:
            change = self.other.after["mean_dice"] - self.other.before["mean_dice"]
            about = f"On another data set, mean Dice changed by {change:+.3f}. Cases: {self.other.after['cases']}."
            parts += [about, self.other.table()]
        else:
            parts.append(_NOT_MEASURED)
        return _paragraphs(parts)

    def card(self, copyright_line: str) -> str:
        """Give ``docs/README.md``."""
        parent, classes = self.ancestry[0]["bundle"], (f"{key} ({n})" for n, key in enumerate(self.class_names, 1))
        start = " The starting weights were not that bundle's own, so their terms may differ." * self.own_start
        line = ", from ".join(
            f"`{one['bundle']}` {one['version']} (weights `{one['weights_sha256'][:12]}`)" for one in self.ancestry
        )
        recipe = ", ".join(f"{title} {value}" for title, value in self.recipe.items())
        parts = [
            f"# {self.name}",
            f"`{parent}`, fine-tuned on other labels. Its classes are {', '.join(classes)}. For research, not for "
            f"diagnosis. The figures in the card of `{parent}` do not hold for these weights.",
            f"```bash\ncardiac-mr segment my_scans results --bundle path/to/{self.name}\n```",
            "## Ancestry and training",
            f"Fine-tuned from {line}.{start}",
            f"Training patients: {self.patients}. Labelled stacks: {self.stacks}. Recipe: {recipe}.",
            "## Results",
            self.results(),
            "## Licence",
            f"{copyright_line} The weights inherit the terms and the citations in `data_license.txt`. The terms of "
            "the fine-tuning data apply too.",
        ]
        return _paragraphs(parts) + "\n"


def _paragraphs(parts: list[str]) -> str:
    return "\n\n".join(part if "\n" in part else textwrap.fill(part, _WIDTH, break_on_hyphens=False) for part in parts)


def _figures(summary: Summary) -> dict[str, str]:
    dice = {key: one["dice"] for key, one in summary.items() if isinstance(one, dict) and one.get("dice") is not None}
    dice = {"Mean": summary["mean_dice"]} | {"Scar" if key == "scar" else key.upper(): dice[key] for key in dice}
    figures = {f"{title} Dice": f"{value:.3f}" for title, value in dice.items()}
    for key, found in summary["agreement"].items():
        title, unit = title_of(key)
        figures[title + (_POINTS if unit == "%" else f" error, {unit}")] = f"{found['mean_absolute_error']:.1f}"
    if (points := summary.get("scar", {}).get("scar_pct_error_points")) is not None:
        figures[f"Scar{_POINTS}"] = f"{points:.1f}"
    return figures
