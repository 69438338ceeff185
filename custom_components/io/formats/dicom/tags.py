"""Quick look-up of attributes. Decoding costs more than parsing, and a study repeats nearly every value."""

from functools import cache, lru_cache
from typing import Any

import pydicom
from pydicom.charset import convert_encodings
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.multival import MultiValue

# Philips fills the numbers that do not apply with the largest of some type, such as 7.23e+75 or 1.7e+38.
_PLACEHOLDER = 1e30


class Tags:
    """The attributes of one image: a file's own, under those of its functional groups."""

    def __init__(self, header: pydicom.Dataset) -> None:
        self.header = header
        self._elements: dict[int, Any] = _elements(header)
        self._character_set: tuple[str, ...] = ()
        self._character_set = self.values("SpecificCharacterSet")

    def within(self, groups: Any, index: int) -> Tags:
        """Add one item of a functional groups sequence. Philips' private copies of attributes are passed over."""
        if not groups or index >= len(groups):
            return self
        inner = object.__new__(Tags)
        inner.header, inner._character_set, inner._elements = self.header, self._character_set, dict(self._elements)
        for group in groups[index]:
            if group.VR == "SQ" and group.value and not group.is_private:
                inner._elements |= {tag: item for tag, item in _elements(group.value[0]).items() if item.value != b""}
        return inner

    def values(self, *keywords: str) -> tuple[Any, ...]:
        """Give the values of the first of these attributes that has any."""
        for keyword in keywords:
            element = self._elements.get(_tag(keyword))
            if isinstance(element, RawDataElement):
                found = _decoded(*element[:4], element.is_implicit_VR, element.is_little_endian, self._character_set)
            else:
                found = () if element is None else _as_tuple(element.value)
            if found:
                return found
        return ()

    def text(self, *keywords: str) -> str:
        """Give an attribute as it is stored, or nothing."""
        return "\\".join(map(str, self.values(*keywords)))

    def number(self, *keywords: str) -> float | None:
        """Give an attribute's first value, if it is a number and no placeholder."""
        values = self.values(*keywords)
        return as_number(values[0]) if values else None

    def stored(self, *keywords: str) -> tuple[bytes, ...]:
        """Give several attributes without decoding them, which is enough to compare files."""
        values = [element.value if (element := self._elements.get(_tag(key))) else b"" for key in keywords]
        return tuple(value if isinstance(value, bytes) else str(value or "").encode() for value in values)

    def private(self, tag: int) -> tuple[Any, ...]:
        """Give a vendor's attribute, whose type may be known only from its creator."""
        return _as_tuple(self.header[tag].value) if tag in self._elements and tag in self.header else ()


def as_number(value: Any) -> float | None:
    """Give a value as a number, unless it is text, not finite or a placeholder."""
    try:
        number = float(value)
    except TypeError, ValueError:
        return None
    return number if abs(number) < _PLACEHOLDER else None


def _elements(dataset: pydicom.Dataset) -> dict[int, Any]:
    """Plain integers are compared several times faster than pydicom's tags."""
    return {int(tag): element for tag, element in dataset.items()}


@cache
def _tag(keyword: str) -> int:
    return pydicom.datadict.keyword_dict[keyword]


@lru_cache(maxsize=4096)
def _decoded(
    tag: Any, vr: str | None, length: int, value: bytes, implicit: bool, little: bool, character_set: tuple[str, ...]
) -> tuple[Any, ...]:
    if value and b"," in value and (vr or pydicom.datadict.dictionary_VR(tag)) == "DS":
        # Software that follows its computer's language writes decimal commas. Beside points, commas part the values.
        value = value.replace(b",", b"\\" if b"." in value else b".")
    raw = RawDataElement(tag, vr, length, value, 0, implicit, little)
    try:
        return _as_tuple(convert_raw_data_element(raw, encoding=convert_encodings(list(character_set))).value)
    except ValueError, OverflowError, pydicom.errors.BytesLengthException:
        return ()  # anonymisers put text in numbers


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, MultiValue | list) else () if value is None or value == "" else (value,)
