"""Reference ranges by sex and age. A value outside its range is about the patient, so it is no flag."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from custom_components.anatomy.views import SHORT_AXIS
from custom_components.common.errors import InputError
from custom_components.common.settings import as_path
from custom_components.io.store.record import Values
from custom_components.io.studies.demographics import parse_number, parse_sex, sex_and_age
from custom_components.io.tables import read_numbered_table, snake_case
from custom_components.measures.base import Column
from custom_components.reports.row import Row

HEALTHY_HEARTS = "healthy_hearts"
_NUMBERS = ("age_from", "age_to", "low", "high")
_ADULT_YEARS = 18


def read_ranges(table: object = HEALTHY_HEARTS) -> list[Values]:
    """Read the table that comes with the package, or a lab's own. Without a table there are no ranges."""
    if str(table).lower() in ("none", "null", "false", ""):
        return []
    return _shipped() if table == HEALTHY_HEARTS else _read(as_path(table, "reference_ranges"))


def mark_ranges(rows: Sequence[Row], ranges: Sequence[Values], columns: Sequence[Column]) -> None:
    """Give each row its ``columns``, their ``ranges`` or why it has none, and what lies ``outside_range``."""
    known = {column.key: column for column in columns}
    for row in rows:
        row.columns = known
        usable = [one for one in ranges if one["column"] in known and row.values.get(one["column"]) is not None]
        if not usable:
            continue
        sex, age = sex_and_age(row.listed())
        if row.record.view != SHORT_AXIS:
            row.no_range = "No reference range is shown, since the ranges are for short-axis images."
        elif sex is None or age is None:
            lacking = " and ".join(name for name, value in (("sex", sex), ("age", age)) if value is None)
            row.no_range = (
                f"No reference range is shown, since it needs the patient's {lacking}. A manifest can give that."
            )
        else:
            fitting = (one for one in usable if one["sex"] == sex and one["age_from"] <= int(age) <= one["age_to"])
            row.ranges = {one["column"]: (one["low"], one["high"]) for one in fitting}
            shown = {key: row.rounded(key, row.values[key]) for key in row.ranges}
            row.outside_range = [key for key, (low, high) in row.ranges.items() if not low <= shown[key] <= high]
            whom = "children" if age < _ADULT_YEARS else "this sex and age"
            row.no_range = None if row.ranges else f"No reference range is shown, since the table has none for {whom}."


@cache
def _shipped() -> list[Values]:
    return _read(Path(__file__).with_name(f"{HEALTHY_HEARTS}.csv"))


def _read(path: Path) -> list[Values]:
    ranges: list[Values] = []
    for line, cells in read_numbered_table(path, ("column", "sex", *_NUMBERS)):
        where, cells = f"Line {line} of {path.name}", cells | {"age_to": cells["age_to"] or "200"}
        one: Values = {"column": snake_case(cells["column"]), "sex": parse_sex(cells["sex"])}
        one |= {key: parse_number(cells[key]) for key in _NUMBERS}
        if wrong := [key for key, value in one.items() if value in (None, "")]:
            raise InputError(
                f"{where} gives the {wrong[0]} {cells[wrong[0]]!r}. The sex is F or M, and ages and limits are numbers."
            )
        if one["low"] > one["high"] or one["age_from"] > one["age_to"]:
            raise InputError(f"{where} has a lower limit or age that lies above the upper one.")
        same = (other for other in ranges if (other["column"], other["sex"]) == (one["column"], one["sex"]))
        if any(other["age_from"] <= one["age_to"] and one["age_from"] <= other["age_to"] for other in same):
            raise InputError(f"{where} gives a second range for the same column, sex and age.")
        ranges.append(one)
    if not ranges:
        raise InputError(f"{path.name} lists no range. To show none, set reference_ranges to null.")
    return ranges
