"""A patient's sex and age, from a manifest's cells or else from the headers."""

import re
from collections.abc import Mapping
from typing import Any

FEMALE, MALE = "female", "male"
SEX_COLUMNS, AGE_COLUMNS = ("sex", "gender"), ("age", "age_years", "age_y", "age_yrs")
_SEXES = dict.fromkeys(("f", "w", "woman", FEMALE), FEMALE) | dict.fromkeys(("m", "man", MALE), MALE)
# A greater age could identify a patient.
_OLDEST_YEARS = 90


def parse_sex(text: str) -> str | None:
    """Read a word or a letter. Numbers are not read, since labs code them both ways."""
    return _SEXES.get(text.strip().lower())


def parse_number(text: str) -> float | None:
    """Read a cell that holds one number, with either decimal mark.

    >>> [parse_number(text) for text in ("-2,5", "61", "50-59", "nan")]
    [-2.5, 61.0, None, None]
    """
    return float(text.replace(",", ".")) if re.fullmatch(r"[+-]?\d+([.,]\d*)?", text.strip()) else None


def with_sex_and_age(columns: Mapping[str, str], header: Mapping[str, Any]) -> dict[str, str]:
    """Give a manifest's cells with the sex in one spelling and no age over 90, each from the header if it is blank."""
    cells = dict(columns)
    sex_key, age_key = (next((key for key in keys if key in cells), keys[0]) for keys in (SEX_COLUMNS, AGE_COLUMNS))
    if sex := parse_sex(cells.get(sex_key) or header.get("sex") or ""):
        cells[sex_key] = sex
    typed = re.sub(r"\s*(y|yrs?|years?)$", "", cells.get(age_key, ""), flags=re.IGNORECASE)
    if (age := parse_number(typed) if typed else header.get("age_years")) is not None:
        cells[age_key] = f"{min(age, _OLDEST_YEARS):g}"
    return cells


def sex_and_age(cells: Mapping[str, str]) -> tuple[str | None, float | None]:
    """Take both from the cells that :func:`with_sex_and_age` gave."""
    sex, age = (next((cells[key] for key in keys if key in cells), "") for keys in (SEX_COLUMNS, AGE_COLUMNS))
    return parse_sex(sex), parse_number(age)
