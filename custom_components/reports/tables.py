"""The cohort's tables."""

from collections.abc import Sequence
from pathlib import Path

from custom_components.io.csv_files import write_csv
from custom_components.io.store.record import Values
from custom_components.io.tables import snake_case
from custom_components.measures.base import Column
from custom_components.reports import subjects
from custom_components.reports.row import ORIGIN_COLUMNS, TEXT_COLUMNS, Row
from custom_components.reports.statistics import STATISTICS, describe, groups_of, one_per_patient
from custom_components.reports.subjects import Subject


def write_results(path: Path, rows: Sequence[Row], columns: Sequence[Column]) -> None:
    """Write a row for each case."""
    write_csv(path, *_table(rows, TEXT_COLUMNS, columns, ORIGIN_COLUMNS))


def subject_table(cohort: Sequence[Subject], columns: Sequence[Column]) -> tuple[list[Values], list[str]]:
    """Give each subject's unrounded cells, with the manifest's, and the table's columns."""
    return _table(cohort, subjects.TEXT_COLUMNS, columns, subjects.ORIGIN_COLUMNS)


def write_subjects(path: Path, cohort: Sequence[Subject], columns: Sequence[Column]) -> None:
    """Write a row for each subject, with the decimals that each number can mean."""
    cells, keys = subject_table(cohort, columns)
    write_csv(
        path, (one | {column.key: column.rounded(one.get(column.key)) for column in columns} for one in cells), keys
    )


def grouping(cohort: Sequence[Subject], columns: Sequence[Column], *wishes: str | None) -> tuple[list[str], list[str]]:
    """Give the columns of the first wish that the table has, such as ``diagnosis,sex``, and each subject's group."""
    cells, keys = subject_table(cohort, columns)
    by = next(filter(None, (find_columns(keys, wish) for wish in wishes if wish)), [])
    parts = [[str(one.get(key) or "") for key in by] for one in cells]
    return by, [" / ".join(own) if all(own) else "" for own in parts]


def find_columns(keys: Sequence[str], wish: str) -> list[str]:
    """Give them, or none if one is lacking. A manifest's column is known with or without its prefix."""
    spelled, found = {key.casefold(): key for key in keys}, []
    for name in map(snake_case, wish.split(",")):
        options = (f"manifest_{name}", name, name.removeprefix("manifest_"))
        found.append(next((spelled[option] for option in options if option in spelled), ""))
    return list(dict.fromkeys(found)) if all(found) else []


def write_groups(
    path: Path, cohort: Sequence[Subject], columns: Sequence[Column], by: Sequence[str], labels: Sequence[str]
) -> None:
    """Write a row for each group and measure, in which a patient counts once. The first column is the group."""
    keys, lines = ["bundle", "measure", "unit", *STATISTICS], []
    heading = f"manifest_{by[0]}" if " / ".join(by) in keys[1:] else " / ".join(by)
    for label, group in groups_of(cohort, labels).items():
        for column in columns:
            if column.quantity and (held := one_per_patient(group, column.key)):
                bundles = "; ".join(sorted({row.record.bundle for one in held for row in one.rows}))
                line = {heading: label, "bundle": bundles, "measure": column.key, "unit": column.unit}
                finer = column._replace(digits=max(column.digits, 1))  # a mean of counts is no count
                lines.append(line | {key: finer.rounded(value) for key, value in describe(held, column.key).items()})
    write_csv(path, lines, list(dict.fromkeys([heading, *keys])))


def _table(
    rows: Sequence[Row] | Sequence[Subject], before: Sequence[str], columns: Sequence[Column], after: Sequence[str]
) -> tuple[list[Values], list[str]]:
    """A manifest's column whose name is taken is prefixed with ``manifest_``."""
    cells = [row.cells() for row in rows]
    held = dict.fromkeys(key for one in cells for key in one)
    numbers = [column.key for column in columns if not column.optional or column.key in held]
    keys = dict.fromkeys([*before, *numbers, *after, *held])
    listed = [{f"manifest_{key}" if key in keys else key: text for key, text in row.listed().items()} for row in rows]
    keys |= dict.fromkeys(key for one in listed for key in one)
    return [own | other for own, other in zip(cells, listed, strict=True)], list(keys)
