"""Measures over groups of patients, for ``groups.csv`` and the pages alike."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real

import numpy as np

from custom_components.common.grouping import group_by
from custom_components.io.store.record import Values
from custom_components.reports.row import CHECK
from custom_components.reports.subjects import Subject

STATISTICS = ("n", "n_check", "mean", "sd", "median", "q1", "q3", "min", "max")
_MOST_GROUPS = 8


def groups_of(cohort: Sequence[Subject], labels: Sequence[str]) -> dict[str, list[Subject]]:
    """Group the subjects that count by their ``labels``. In each group a patient's best scan comes first."""
    counted = [pair for pair in zip(labels, cohort, strict=True) if pair[1].counts]
    counted.sort(key=lambda pair: (pair[0], pair[1].rank))
    return {same[0][0]: [subject for _, subject in same] for same in group_by(counted, lambda pair: pair[0])}


def one_per_patient(group: Sequence[Subject], key: str) -> list[Subject]:
    """Give each patient's first subject that has a measure."""
    held = [one for one in group if isinstance(one.numbers.get(key), float | Real)]
    return list({one.patient_id: one for one in reversed(held)}.values())


def describe(subjects: Sequence[Subject], key: str) -> Values:
    """Give the ``STATISTICS`` of a measure that all these subjects have."""
    found = summarise([one.numbers[key] for one in subjects])
    shown = {name: subjects[0].rows[0].rounded(key, value) for name, value in found.items()}
    return shown | {"n_check": sum(one.status == CHECK for one in subjects)}


def summarise(numbers: Sequence[float]) -> Values:
    """Give the count, the mean, the sample's SD, the quartiles and the extremes."""
    values = np.sort(np.array(numbers, float))
    ranked = np.interp(np.linspace(0, len(values) - 1, 5), np.arange(len(values)), values).tolist()
    moments = {"mean": float(values.mean()), "sd": float(values.std(ddof=1)) if len(values) > 1 else None}
    return {"n": len(values), **moments, **dict(zip(("min", "q1", "median", "q3", "max"), ranked, strict=True))}


def few_labels(labels: Sequence[str]) -> Sequence[str]:
    """Where there are too many groups to show, make quarters of numbers, and one group of rare words.

    >>> sorted(set(few_labels([str(age) for age in range(50, 62)])))
    ['50 to 52', '53 to 55', '56 to 58', '59 to 61']
    """
    counts = Counter(filter(None, labels))
    if len(counts) <= _MOST_GROUPS:
        return labels
    merged = {
        label: f"{len(counts) - _MOST_GROUPS + 1} others" for label, _ in counts.most_common()[_MOST_GROUPS - 1 :]
    }
    with suppress(ValueError):
        cuts = np.percentile([float(label) for label in counts.elements()], (25, 50, 75))
        quarters = group_by(sorted(counts, key=float), lambda label: np.searchsorted(cuts, float(label)))
        merged = {label: f"{quarter[0]} to {quarter[-1]}" for quarter in quarters for label in quarter}
    return [merged.get(label, label) for label in labels]
