"""A patient's sex and age, from a manifest's cells or else from the headers."""

import re
from collections.abc import Mapping
from typing import Any

from custom_components.io.studies.manifest import UNKNOWN

FEMALE, MALE = "female", "male"
SEX_COLUMNS = ("sex", "patient_sex", "patientsex", "gender")
AGE_COLUMNS = ("age", "age_years", "age_y", "age_yrs", "age_at_scan", "patient_age", "patientage")
_SEXES = dict.fromkeys(("f", "w", "woman", FEMALE), FEMALE) | dict.fromkeys(("m", "man", MALE), MALE)
_IN_A_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
# A greater age could identify a patient.
OLDEST_YEARS = 90


def parse_sex(text: str) -> str | None:
    """Read a word or a letter. Numbers are not read, since labs code them both ways."""
    return _SEXES.get(text.strip().lower())


def parse_number(text: str) -> float | None:
    """Read a cell that holds one number, with either decimal mark.

    >>> [parse_number(text) for text in ("-2,5", "6.1E+01", "\N{MINUS SIGN}3", "50-59", "nan")]
    [-2.5, 61.0, -3.0, None, None]
    """
    text = text.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return float(text) if re.fullmatch(r"[+-]?\d+(\.\d*)?([eE][+-]?\d\d?)?", text) else None


def with_sex_and_age(columns: Mapping[str, str], header: Mapping[str, Any]) -> dict[str, str]:
    """Give a manifest's cells with the sex in one spelling and no age over 90, each from the header if it is blank."""
    cells = dict(columns)
    sex_key, age_key = (next((key for key in keys if key in cells), keys[0]) for keys in (SEX_COLUMNS, AGE_COLUMNS))
    sex, age = ("" if cells.get(key, "").lower() in UNKNOWN else cells[key] for key in (sex_key, age_key))
    if known := parse_sex(sex or header.get("sex") or ""):
        cells[sex_key] = known
    if not age and header.get("age_years") is not None:
        cells[age_key] = str(header["age_years"])
    return cells | {key: _in_years(cells[key]) for key in AGE_COLUMNS if key in cells}


def _in_years(age: str) -> str:
    """Give a plain number where the text is an age, and hide a great age where it is anything else.

    >>> [_in_years(text) for text in ("061Y", "18 months", "93,5", "9.3E+01", ">89", "85-94")]
    ['61', '1.5', '90', '90', '90', '85-90']
    """
    match = re.fullmatch(r"(\+?\d.*?)\s*(y|yo|yrs?|years?|m|mo|months?|w|weeks?|d|days?)?", age.lower())
    if match and (number := parse_number(match[1])) is not None:
        return f"{round(min(number / _IN_A_YEAR[(match[2] or 'y')[0]], OLDEST_YEARS), 2):g}"
    if re.fullmatch(r"> ?89|(>=?|≥) ?90|90 ?\+", age):
        return str(OLDEST_YEARS)
    return re.sub(r"(?<![\d.,])(9\d|1[01]\d)(?!\d)", str(OLDEST_YEARS), age)


def sex_and_age(cells: Mapping[str, str]) -> tuple[str | None, float | None]:
    """Take both from the cells that :func:`with_sex_and_age` gave."""
    sex, age = (next((cells[key] for key in keys if key in cells), "") for keys in (SEX_COLUMNS, AGE_COLUMNS))
    return parse_sex(sex), parse_number(age)
