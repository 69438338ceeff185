"""What a table of the cohort says of the patient and the scanner. Nothing is passed on as the header spells it."""

import re
from contextlib import suppress
from datetime import date
from typing import TypedDict

from custom_components.io.formats.dicom.tags import Tags

# Older patients are so few that their age can identify them.
OLDEST_YEARS = 90.0
_IMPOSSIBLE_YEARS = 120
_YEARS_PER_UNIT = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1.0, "": 1.0}
_VENDORS = {
    "Siemens": r"siemens",
    "Philips": r"philips",
    "GE": r"ge|gems|gehc|general electric",
    "Canon": r"canon",
    "Toshiba": r"toshiba",
    "United Imaging": r"uih|united imaging",
    "Hitachi": r"hitachi",
    "Fujifilm": r"fujifilm",
    "Neusoft": r"neusoft",
    "Bruker": r"bruker",
}
_FIELDS_T = (0.01, 25.0)
_GAUSS_PER_T = 10_000


class Examination(TypedDict):
    """The fields of a :class:`Scan` that have these names."""

    sex: str | None
    age_years: float | None
    manufacturer: str | None
    field_strength_t: float | None


def read_examination(tags: Tags) -> Examination:
    """Read them from one image's header."""
    maker, field = tags.text("Manufacturer").lower(), tags.number("MagneticFieldStrength") or 0
    return Examination(
        sex={"F": "female", "FEMALE": "female", "M": "male", "MALE": "male"}.get(tags.text("PatientSex").upper()),
        age_years=_age_years(tags),
        manufacturer=next((name for name, words in _VENDORS.items() if re.match(rf"({words})(?![a-z])", maker)), None),
        # Older GE scanners give gauss.
        field_strength_t=next((t for t in (field, field / _GAUSS_PER_T) if _FIELDS_T[0] <= t <= _FIELDS_T[1]), None),
    )


def _age_years(tags: Tags) -> float | None:
    """Give whole years, except for an infant. An age of 0 is what anonymisers leave."""
    stated = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", tags.text("PatientAge").strip().upper())
    years = int(stated[1]) * _YEARS_PER_UNIT[stated[2]] if stated else 0.0
    if not 0 < years <= _IMPOSSIBLE_YEARS:
        years = _years_between(_date(tags.text("PatientBirthDate")), _date(tags.text("StudyDate")))
    if not 0 < years <= _IMPOSSIBLE_YEARS:
        return None
    return round(years, 3) if years < 1 else min(float(int(years)), OLDEST_YEARS)


def _years_between(born: date | None, examined: date | None) -> float:
    if born is None or examined is None or born.year <= 1900:  # anonymisers put 1900 or earlier
        return 0.0
    whole = examined.year - born.year - ((examined.month, examined.day) < (born.month, born.day))
    return whole or (examined - born).days * _YEARS_PER_UNIT["D"]


def _date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text.replace(".", ""))
    return None
