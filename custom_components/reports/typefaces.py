"""Fonts for users' text, in whichever script it is."""

from contextlib import suppress
from functools import cache

from matplotlib.font_manager import fontManager, get_font

USUAL_FAMILY = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """Give Matplotlib's own family, followed by the installed ones that have the letters which it lacks.

    >>> families_for("Müller, Иванов, Ελένη")
    ['DejaVu Sans']
    """
    families = [USUAL_FAMILY]
    for letter in dict.fromkeys(text):
        if letter.isprintable() and not has_letter(families, letter):
            families += _first_with(letter)
    return families


def has_letter(families: list[str], letter: str) -> bool:
    """Tell whether any of these families can draw it."""
    return any(ord(letter) in _letters(family) for family in families)


@cache
def _first_with(letter: str) -> list[str]:
    return next(([family] for family in _installed() if has_letter([family], letter)), [])


@cache
def _installed() -> dict[str, str]:
    """Give each family's regular file, those without serifs first. A last resort has a placeholder for any letter."""
    fonts = sorted(fontManager.ttflist, key=lambda font: ("sans" not in font.name.lower(), font.name))
    usable = (font for font in fonts if "lastresort" not in font.name.lower().replace(" ", ""))
    return {font.name: font.fname for font in usable if (font.style, font.weight) == ("normal", 400)}


@cache
def _letters(family: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # Matplotlib's list of fonts may name one that has gone
        return frozenset(get_font(_installed()[family]).get_charmap())
    return frozenset()
