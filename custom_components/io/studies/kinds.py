"""What a series can be taken for, what a bundle can ask of a study, and the setting ``series``."""

import re

from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.common.errors import InputError

SHORT_AXIS_CINE = "short-axis cine"
AXIAL_CINE = "axial cine"
LONG_AXIS_CINE = "long-axis cine"
LATE_ENHANCEMENT = "late enhancement"
OTHER = "other"
KINDS = (SHORT_AXIS_CINE, AXIAL_CINE, LONG_AXIS_CINE, LATE_ENHANCEMENT, OTHER)
# A file's name can say this much, and the anatomy then shows the plane.
CINE = "cine"
_WORDS = {LATE_ENHANCEMENT: "lge|psir", CINE: "cines?"}
_IN_NAME = {kind: re.compile(rf"(?<![a-z])({words})(?![a-z])", re.IGNORECASE) for kind, words in _WORDS.items()}

LATE_ENHANCEMENT_VIEW, ALL = "late-enhancement", "all"
# The kinds that each view takes, the best first.
WANTED = {
    SHORT_AXIS: (SHORT_AXIS_CINE,),
    AXIAL: (AXIAL_CINE,),
    LATE_ENHANCEMENT_VIEW: (LATE_ENHANCEMENT, SHORT_AXIS_CINE),
    ALL: (SHORT_AXIS_CINE, AXIAL_CINE, LATE_ENHANCEMENT),
}
CASE_SUFFIXES = {SHORT_AXIS_CINE: "", AXIAL_CINE: "_axial", LATE_ENHANCEMENT: "_lge"}

Selection = str | frozenset[int]
_SHORT_NAMES = {"sax": SHORT_AXIS_CINE, CINE: SHORT_AXIS_CINE, "lax": LONG_AXIS_CINE, "lge": LATE_ENHANCEMENT}
_NAMES = {re.sub(r"\W", "", name): kind for kind in KINDS for name in (kind, kind.removesuffix(" cine"))} | _SHORT_NAMES
_LONGEST_RANGE = 10_000


def kind_in_name(name: str) -> str | None:
    """Give the kind that a word in the name of a file or a folder tells. One with both kinds' words tells none.

    >>> [kind_in_name(name) for name in ("p1_PSIR", "Cines", "Helge", "cine_and_lge")]
    ['late enhancement', 'cine', None, None]
    """
    told = [kind for kind, word in _IN_NAME.items() if word.search(name)]
    return told[0] if len(told) == 1 else None


def without_kind(name: str) -> str:
    """Remove those words, which leaves what the names of one patient's scans share."""
    return re.sub("|".join(word.pattern for word in _IN_NAME.values()), "", name, flags=re.IGNORECASE).strip("_-. ")


def parse_kind(text: str, where: str) -> str:
    """Read a manifest's ``kind``."""
    kind = _NAMES.get(re.sub(r"[\W_]", "", text.lower()))
    if kind not in CASE_SUFFIXES:
        raise InputError(f"{where} gives the kind {text!r}. Use cine, lge or axial, or give the column another name.")
    return kind


def parse_series(value: object, where: str = "The setting series") -> Selection | None:
    """Read series numbers or a kind, as a command line, a config or a table gives them.

    >>> parse_series("LGE"), sorted(parse_series("5, 8-10")), sorted(parse_series((5, 6.0))), parse_series("")
    ('late enhancement', [5, 8, 9, 10], [5, 6], None)
    """
    parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
    text = " ".join(str(part) for part in parts if part is not None).strip().lower().removeprefix("series")
    if not text:
        return None
    if kind := _NAMES.get(re.sub(r"[\W_]", "", text)):
        return kind
    numbers: set[int] = set()
    for word in re.findall(r"[^\s,;+\[\]()]+", re.sub(r"\s*[-\u2013]\s*", "-", text)) or [text]:
        match = re.fullmatch(r"(\d+)(?:\.0+|-(\d+))?", word)
        if not match or not 0 <= int(match[2] or match[1]) - int(match[1]) < _LONGEST_RANGE:
            raise InputError(
                f"{where} is {value!r}. Give series numbers, as in 5 or 5,8-10, or one of: {', '.join(KINDS)}."
            )
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(numbers)
