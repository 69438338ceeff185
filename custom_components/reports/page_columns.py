"""How the pages group and name the tables' columns."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from custom_components.measures.base import Column

# The first that a key matches. The wall's measures are the LV's.
_GROUPS = {
    "Scar": r"scar_|no_reflow_|transmural_",
    "Left ventricle": r"(lv|myo)_(?!.*(papillary|blood))",
    "Right ventricle": r"rv_",
    "LV, counting papillary muscles as wall": r"lv_",
    "Scan": r"(ed|es)_frame$|heart_rate_|bsa_m2$|(slices|frames|confidence|dice)$",
    "Other measures": "",
}
# In a beat, these are the volumes at ED, and the wall's is what its mass is made from.
_SAME_AS = {"lv_ml": "lv_edv_ml", "myo_ml": "lv_mass_g", "rv_ml": "rv_edv_ml"}
_TITLES = {"lv_ml": "LV volume", "myo_ml": "Wall volume", "rv_ml": "RV volume"}
_KEY = re.compile(r"(?<![\w-])[a-z][a-z0-9]*(?:_[a-z0-9]+)+\b(?!\.\w)")
_EXCEPTION = re.compile(r"^\w+(?:Error|Exception): | \(\w+(?:Error|Exception)\)")


def arranged(columns: Sequence[Column], listed: Collection[str]) -> list[dict[str, Any]]:
    """Give the columns by group, each indexed one after its own, and tell which the list shows."""
    places, groups = {column.key: place for place, column in enumerate(columns)}, list(_GROUPS)
    described = [
        {
            **column._asdict(),
            "title": _TITLES.get(column.key, column.title),
            "listed": column.key in listed,
            "group": next(name for name, start in _GROUPS.items() if re.match(start, column.key)),
            "same_as": _SAME_AS.get(column.key),
        }
        for column in columns
    ]
    return sorted(
        described,
        key=lambda one: (groups.index(one["group"]), places.get(one["key"].removesuffix("_m2"), places[one["key"]])),
    )


def in_words(text: str, columns: Sequence[Column]) -> str:
    """Put a message in a reader's words. The tables keep the keys and the names of errors, which help a programmer.

    >>> in_words("This view gives no lv_gcs_pct (KeyError).", [Column("lv_gcs_pct", "Strain")])
    'This view gives no strain.'
    """

    def title(match: re.Match[str]) -> str:
        own = next((column.title for column in columns if column.key == match[0]), match[0])
        return own if own[:2].isupper() else own[0].lower() + own[1:]

    return _EXCEPTION.sub(lambda match: "" if match.start() else "Unforeseen problem: ", _KEY.sub(title, text))
