"""A paper's first table: the patients' characteristics and measures, for all and by group."""

import codecs
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from custom_components.common.grouping import group_by
from custom_components.io.csv_files import csv_bytes
from custom_components.io.files import write_bytes
from custom_components.io.store.record import Values
from custom_components.io.studies.demographics import AGE_COLUMNS, SEX_COLUMNS, parse_number
from custom_components.io.studies.manifest import UNKNOWN
from custom_components.measures.base import Column
from custom_components.reports.row import CHECK, FAILED, MISSING
from custom_components.reports.statistics import groups_of, one_per_patient, summarise
from custom_components.reports.subjects import Subject

_HEADINGS = ("characteristic", "column", "summary", "All", "missing", "p", "test")
_BODY = (Column("height_cm", "Height", "cm", 0), Column("weight_kg", "Weight", "kg"))
_COUNTS: dict[str, Callable[[Subject], bool]] = {
    "Patients": lambda _: True,
    "With a scan that failed or is missing": lambda subject: subject.status in (FAILED, MISSING),
    "With a rejected scan": lambda subject: subject.review == "rejected",
    "With a flagged scan": lambda subject: subject.status == CHECK,
    "With a corrected scan": lambda subject: subject.corrected,
    "Patients analysed": lambda subject: subject.counts,
}
# In a beat, these are the volumes at ED, which have columns of their own.
_OF_A_LONE_STACK = ("lv_ml", "myo_ml", "rv_ml")
_NO_CHARACTERISTICS = ("anterior", "confidence", "ed_frame", "es_frame", "rv_ed_frame", "rv_es_frame")
_MOST_LEVELS, _MOST_CODES = 8, 5
_SKEWED = 1.0
_FEW_EXPECTED = 5


def write_table1(
    path: Path, cohort: Sequence[Subject], columns: Sequence[Column], labels: Sequence[str], by: Sequence[str]
) -> list[str]:
    """Write it, and give the names of the tests in it.

    Args:
        labels: each subject's group. Those without one are shown, and left out of the tests.
        by: the columns that the groups come from.
    """
    table = _Table(cohort, labels if by else [])
    unwanted = {*_NO_CHARACTERISTICS, *(key.removeprefix("manifest_") for key in by)}
    listed = dict.fromkeys(key for subject in cohort for key in subject.listed() if key not in unwanted)
    first = [key for key in (*AGE_COLUMNS, *SEX_COLUMNS) if key in listed]
    body = [*_BODY, *(column for column in columns if column.key == "bsa_m2")]
    lines = [*table.counts(), *(line for key in first for line in table.listed(key))]
    lines += [line for column in body for line in table.measure(column)]
    lines += [line for key in listed if key not in first for line in table.listed(key)]
    lines += [line for column in _measures(columns, table.groups["All"]) for line in table.measure(column)]
    # Without the byte order mark, Excel garbles the signs in every cell.
    write_bytes(
        path, codecs.BOM_UTF8 + csv_bytes(lines, [*_HEADINGS[:3], *table.groups, *_HEADINGS[4 : 7 if by else 5]])
    )
    return list(dict.fromkeys(line["test"] for line in lines if "p" in line))


def _measures(columns: Sequence[Column], analysed: Sequence[Subject]) -> list[Column]:
    """Give each quantity once, followed by its indexed value."""
    beats = len(one_per_patient(analysed, "lv_edv_ml")) == len(one_per_patient(analysed, "lv_ml"))
    unwanted = {"bsa_m2", *_NO_CHARACTERISTICS, *_OF_A_LONE_STACK * beats}
    places = {column.key: place for place, column in enumerate(columns)}
    wanted = (column for column in columns if column.quantity and column.key not in unwanted)
    return sorted(wanted, key=lambda column: places.get(column.key.removesuffix("_m2"), places[column.key]))


class _Table:
    """``groups`` holds the subjects that count under each heading, a patient's best scan first."""

    def __init__(self, cohort: Sequence[Subject], labels: Sequence[str]) -> None:
        headings = [f"group {label}" if label in _HEADINGS else label or "Not given" for label in labels]
        self.everyone: dict[str, list[Subject]] = {"All": list(cohort)} | {heading: [] for heading in sorted(headings)}
        for heading, subject in zip(headings, cohort, strict=False):
            self.everyone[heading].append(subject)
        self.groups = {name: groups_of(same, [""] * len(same)).get("", []) for name, same in self.everyone.items()}
        self.tested = sorted({heading for heading, label in zip(headings, labels, strict=True) if label})
        memberships = Counter(patient for name in self.tested for patient in _patients(self.groups[name]))
        self.independent = max(memberships.values(), default=1) == 1

    def counts(self) -> Iterator[Values]:
        for title, holds in _COUNTS.items():
            cells = {name: len(_patients(filter(holds, same))) for name, same in self.everyone.items()}
            yield {"characteristic": title, "summary": "n", **cells}

    def measure(self, column: Column) -> Iterator[Values]:
        held = {name: one_per_patient(same, column.key) for name, same in self.groups.items()}
        return self._numbers(column, {name: [one.numbers[column.key] for one in same] for name, same in held.items()})

    def listed(self, key: str) -> Iterator[Values]:
        """A manifest's column is counted by value if it holds a few words or codes, such as the NYHA's classes."""
        texts = {name: _first_cells(same, key) for name, same in self.groups.items()}
        levels, is_age = sorted(set(texts["All"])), key in AGE_COLUMNS
        title = "Age" if is_age else key.replace("_", " ").capitalize()
        numbers = {name: [parse_number(text) for text in own] for name, own in texts.items()}
        codes = len(levels) <= 2 or (len(levels) <= _MOST_CODES and all(len(text) == 1 for text in levels))
        if None not in numbers["All"] and (is_age or not codes):
            digits = min(max((len(text.replace(",", ".").partition(".")[2]) for text in levels), default=0), 3)
            yield from self._numbers(Column(key, title, "years" * is_age, digits), numbers)
        elif len(levels) > _MOST_LEVELS:
            summary = f"none: {len(levels)} different values, not all of them numbers"
            yield {"characteristic": title, "summary": summary, **self._line(key, texts)}
        elif levels:
            tested = [[texts[name].count(level) for level in levels] for name in self.tested]
            first = self._line(key, texts) | self._test(_of_counts, tested)
            for level in levels:
                cells = {
                    name: f"{own.count(level)} ({own.count(level) / len(own):.0%})"
                    for name, own in texts.items()
                    if own
                }
                yield {**first, "characteristic": f"{title}: {level}", "summary": "n (%)", **cells}
                first = {"column": key}

    def _numbers(self, column: Column, values: dict[str, list[Any]]) -> Iterator[Values]:
        if not values["All"]:
            return
        samples = [np.array(values[name], float) for name in self.tested if values[name]]
        skewed = _is_skewed(samples or [np.array(values["All"], float)])
        cells = {name: _summary(summarise(own), max(column.digits, 1), skewed) for name, own in values.items() if own}
        title = f"{column.title} ({column.unit})" if column.unit else column.title
        test = self._test(_of_ranks if skewed else _of_means, samples)
        summary = "median (Q1 to Q3)" if skewed else "mean ± SD"
        yield {"characteristic": title, "summary": summary, **self._line(column.key, values), **cells, **test}

    def _line(self, key: str, values: dict[str, list[Any]]) -> Values:
        return {"column": key, "missing": len(_patients(self.groups["All"])) - len(values["All"])}

    def _test(self, test: Callable[[list[Any]], tuple[str, float]], samples: list[Any]) -> Values:
        if not self.independent:
            return {"test": "none: a patient is in two groups"}
        with warnings.catch_warnings(action="ignore"):
            name, p = test(samples) if len(samples) > 1 else ("", np.nan)
        return {"p": "<0.001" if p < 0.001 else f"{p:.3f}", "test": name} if np.isfinite(p) else {}


def _patients(subjects: Iterable[Subject]) -> set[str]:
    return {subject.patient_id for subject in subjects}


def _first_cells(group: Sequence[Subject], key: str) -> list[str]:
    held = [one for one in group if one.listed().get(key, "").lower() not in UNKNOWN]
    return [scans[0].listed()[key] for scans in group_by(held, lambda one: one.patient_id)]


def _summary(found: Values, digits: int, skewed: bool) -> str:
    """A spreadsheet would take a cell that starts with a hyphen for a formula."""
    known = {key: value for key, value in found.items() if value is not None}
    text = {key: f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}") for key, value in known.items()}
    if found["n"] == 1:
        return text["mean"]
    return f"{text['median']} ({text['q1']} to {text['q3']})" if skewed else f"{text['mean']} ± {text['sd']}"


def _is_skewed(samples: list[np.ndarray]) -> bool:
    """Judge the values' distances from their own group's mean, since groups that differ would look skewed together."""
    residuals = np.concatenate([sample - sample.mean() for sample in samples])
    return bool(abs(np.mean(residuals**3)) > _SKEWED * np.mean(residuals**2) ** 1.5 + 1e-12)


def _of_means(samples: list[np.ndarray]) -> tuple[str, float]:
    if len(samples) == 2:
        return "Welch's t", stats.ttest_ind(*samples, equal_var=False).pvalue
    return "one-way ANOVA", stats.f_oneway(*samples).pvalue


def _of_ranks(samples: list[np.ndarray]) -> tuple[str, float]:
    if len(samples) == 2:
        return "Mann-Whitney U", stats.mannwhitneyu(*samples).pvalue
    return "Kruskal-Wallis", stats.kruskal(*samples).pvalue


def _of_counts(counts: list[list[int]]) -> tuple[str, float]:
    table = np.array(counts)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return "", np.nan
    found = stats.chi2_contingency(table, correction=False)
    if found.expected_freq.min() >= _FEW_EXPECTED:
        return "chi-squared", found.pvalue
    if table.shape == (2, 2):
        return "Fisher's exact", stats.fisher_exact(table).pvalue
    return "chi-squared, with expected counts under 5", found.pvalue
