"""A row for each cine, pair or lone stack, and their summary by group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.measures.base import Column
from custom_components.reports.row import CHECK, OK, WORST_FIRST, Row

TEXT_COLUMNS = ("subject", "status", "message")
ORIGIN_COLUMNS = ("cases", "kind", "sides_from", "mask", "review", "review_note", "bundle", "weights")
STATISTICS = ("n", "n_check", "mean", "sd", "median", "q1", "q3", "min", "max")
_VERDICTS_WORST_FIRST = ("rejected", None, "accepted")


@dataclass(frozen=True)
class Subject:
    """A case, or the cases of a pair with ED first."""

    name: str
    rows: list[Row]

    @property
    def status(self) -> str:
        """That of its worse half."""
        return min((row.status for row in self.rows), key=WORST_FIRST.index)

    @property
    def review(self) -> str | None:
        """``rejected`` if either half is, and ``accepted`` if both are."""
        return min((row.review.verdict or None for row in self.rows), key=_VERDICTS_WORST_FIRST.index)

    @property
    def values(self) -> Values:
        """Its numbers. The stacks of a pair that gave no EF have no phase, so none of theirs stand for it."""
        first = self.rows[0]
        if len(self.rows) > 1 and not first.partner:
            return {}
        values = {key: value for key, value in first.values.items() if not key.startswith("_")}
        confidences = [row.values["confidence"] for row in self.rows if "confidence" in row.values]
        return values | ({"confidence": sum(confidences) / len(confidences)} if confidences else {})

    @property
    def message(self) -> str:
        """What both halves say, and then what each says alone under its name."""
        own = [row.remarks for row in self.rows]
        shared = [text for text in own[0] if all(text in other for other in own)]
        apart = [(row.name, [text for text in row.remarks if text not in shared]) for row in self.rows]
        return " ".join([*(f"{name}: {' '.join(texts)}" for name, texts in apart if texts), *shared])

    def cells(self) -> Values:
        """Give its cells, without the manifest's."""
        own = [row.cells() for row in self.rows]
        return {
            **self.values,
            **{key: _joined([one.get(key) for one in own]) for key in ("review_note", "bundle", "weights")},
            **{"subject": self.name, "status": self.status, "message": self.message, "review": self.review},
            "cases": _joined([row.name for row in self.rows]),
            "kind": self.rows[0].record.details.kind,
            "mask": min((one["mask"] for one in own if "mask" in one), default=None),
        }

    def listed(self) -> dict[str, str]:
        """Give what the manifest or the data set says of it. Where the halves differ, that is both, ED first."""
        own = [row.listed() for row in self.rows]
        return {key: _joined([one.get(key) for one in own]) for keys in own for key in keys}


def subjects_of(rows: Sequence[Row]) -> list[Subject]:
    """Join the halves of each pair. A cine is a subject by itself, whatever pair it was given."""

    def pair(row: Row) -> str | None:
        return row.pair if row.values.get("frames", 1) == 1 else None

    same = group_by(rows, lambda row: (pair(row), "" if pair(row) else row.name))
    taken = {row.name for row in rows if not pair(row)}
    subjects = []
    for halves in same:
        name = pair(halves[0])
        while name in taken:
            name = f"{name}_pair"
        subjects.append(Subject(name or halves[0].name, sorted(halves, key=lambda row: row.phase != "ED")))
    return sorted(subjects, key=lambda subject: subject.name)


def summarise(cells: Sequence[Values], columns: Sequence[Column], by: str) -> list[Values]:
    """Give the ``STATISTICS`` of each measure in each group of the subjects' unrounded cells.

    Subjects that failed or were rejected are left out. Bundles are kept apart: one patient's cine and
    late-enhancement stack are not two patients.
    """
    counted = [one for one in cells if one["status"] in (OK, CHECK) and one["review"] != "rejected"]
    lines = []
    for group in group_by(counted, lambda one: (one.get(by) or "", one["bundle"])):
        for column in (column for column in columns if column.quantity):
            if held := [one for one in group if one.get(column.key) is not None]:
                line = {"bundle": group[0]["bundle"], by: group[0].get(by) or "", "measure": column.key}
                line |= {"unit": column.unit, "n": len(held), "n_check": sum(one["status"] == CHECK for one in held)}
                found = _statistics(np.array([one[column.key] for one in held], float))
                lines.append(line | {key: column.rounded(value) for key, value in found.items()})
    return sorted(lines, key=lambda line: (str(line[by]), line["bundle"]))


def _statistics(values: np.ndarray) -> dict[str, float | None]:
    ranked = np.interp(np.linspace(0, len(values) - 1, 5), np.arange(len(values)), np.sort(values)).tolist()
    spread = float(values.std(ddof=1)) if len(values) > 1 else None
    return {"mean": values.mean(), "sd": spread, **dict(zip(("min", "q1", "median", "q3", "max"), ranked, strict=True))}


def _joined(texts: Sequence[str | None]) -> str:
    return "; ".join(dict.fromkeys(text for text in texts if text))
