"""Type for names and notes in many scripts. Widths are in millimetres, and type sizes in points."""

import unicodedata
from functools import cache
from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath, text_to_path
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from custom_components.reports.typefaces import USUAL_FAMILY, families_for, has_letter

_FILES = Path(matplotlib.get_data_path(), "fonts", "ttf")
# A PDF may name these without holding them, and the viewer supplies them: Japanese, Chinese and Korean.
_VIEWERS_FONTS = {"cp932": "HeiseiKakuGo-W5", "gbk": "STSong-Light", "cp949": "HYGothic-Medium"}


@cache
def usual_font(bold: bool = False) -> TTFont:
    """Give Matplotlib's font, which has the Latin, Greek, Cyrillic, Hebrew and Arabic letters."""
    name = "DejaVuSans" + "-Bold" * bold
    pdfmetrics.registerFont(font := TTFont(name, _FILES / f"{name}.ttf"))
    return font


def runs_of(text: str, bold: bool) -> list[tuple[str, str]]:
    """Split a text into runs of one font, and give each with the font's name."""
    usual = usual_font(bold)
    if text.isascii():
        return [(usual.fontName, text)]
    lacking = "".join(letter for letter in text if ord(letter) not in usual.face.charToGlyph)
    fonts = {letter: _viewers_font(lacking) or _viewers_font(letter) for letter in lacking}
    return [(name, "".join(run)) for name, run in groupby(text, lambda letter: fonts.get(letter) or usual.fontName)]


def shaped(text: str, size: float, bold: bool) -> TextPath | None:
    """Give the outlines of a text that needs an installed font, or letters joined and turned as ReportLab cannot."""
    font = _font_to_shape(text, size, bold)
    return TextPath((0, 0), text.replace("$", r"\$"), size, font) if font else None


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Give a text's width."""
    if font := _font_to_shape(text, size, bold):
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / mm
    return _plain_width(text, size, bold)


def wrapped(text: str, width: float, size: float, most: int, bold: bool = False) -> list[str]:
    """Break a text between words or, where one word is too long, within it. An ellipsis marks what is left out.

    >>> wrapped("a_long_name_of_a_patient and more", 24, 8, 2)
    ['a_long_name_', 'of_a_patient…']
    """
    lines, rest = list[str](), text
    while rest and len(lines) < most:
        end = len(rest)
        if width_of(rest, size, bold) > width:
            used, end = _plain_width("…", size, bold), 0
            while end < len(rest) and (used := used + _plain_width(rest[end], size, bold)) <= width:
                end += 1
            end = max(rest.rfind(mark, end // 2, end + (mark == " ")) for mark in " _-") + 1 or max(end, 1)
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return [*lines[:-1], f"{lines[-1]}…"] if rest and lines else lines


def _plain_width(text: str, size: float, bold: bool) -> float:
    return sum(pdfmetrics.stringWidth(run, name, size) for name, run in runs_of(text, bold)) / mm


def _font_to_shape(text: str, size: float, bold: bool) -> FontProperties | None:
    """A text with a letter that no installed font has is left to the viewer's fonts."""
    if text.isascii():
        return None
    families = families_for(text)
    if families == [USUAL_FAMILY] and not {"R", "AL"} & set(map(unicodedata.bidirectional, text)):
        return None
    if not all(has_letter(families, letter) for letter in text if letter.isprintable()):
        return None
    return FontProperties(families, size=size, weight="bold" if bold and len(families) == 1 else "normal")


def _viewers_font(text: str) -> str | None:
    for encoding, name in _VIEWERS_FONTS.items():
        if text.encode(encoding, "ignore").decode(encoding) == text:
            return _registered(name)
    return None


@cache
def _registered(name: str) -> str:
    pdfmetrics.registerFont(UnicodeCIDFont(name))
    return name
