"""What the values of a mask mean."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from custom_components.common.errors import InputError

_KNOWN = {
    "rv": ("Right ventricle", (60, 150, 255)),
    "myo": ("Myocardium", (70, 220, 90)),
    "lv": ("Left ventricle", (255, 70, 70)),
    "infarct": ("Infarct", (255, 220, 0)),
    "no_reflow": ("No-reflow", (230, 110, 255)),
}
_OTHER_COLOURS = ((255, 220, 0), (230, 110, 255), (0, 225, 225), (255, 150, 40))
_SYNONYMS = {"wall": "myo", "myocardium": "myo"}
# Data sets name these beside the wall. Unless the label set has a class for them, they are part of it.
_INSIDE_THE_WALL = ("infarct", "no_reflow", "scar")
MAX_CLASSES = 128


class Structure(NamedTuple):
    """A foreground class. ``key`` leads the names of its columns."""

    value: int
    key: str
    title: str
    colour: tuple[int, int, int]


class LabelSet:
    """The foreground classes, numbered from 1.

    >>> labels = LabelSet(num_classes=5)
    >>> labels.lv, [structure.key for structure in labels]
    (3, ['rv', 'myo', 'lv', 'label4'])

    Args:
        names: in the order of their values. ``lv``, ``myo`` and ``rv`` are what the measures and checks look for.
        num_classes: with the background. Classes past the names are called ``label4`` and so on.
    """

    def __init__(self, names: Sequence[str] = ("rv", "myo", "lv"), num_classes: int | None = None) -> None:
        self.num_classes = num_classes or len(names) + 1
        keys = [*names, *(f"label{value}" for value in range(len(names) + 1, self.num_classes))][: self.num_classes - 1]
        if len(set(keys)) < len(keys) or not all(re.fullmatch(r"[a-z][a-z0-9_]*", key) for key in keys):
            raise InputError(f"The class_names {keys} must differ, and hold only lower-case letters, digits and _.")
        if not 1 < self.num_classes <= MAX_CLASSES:
            raise InputError(f"The setting num_classes is {self.num_classes}; it runs from 2 to {MAX_CLASSES}.")
        self.names = keys
        self._structures = [
            Structure(value, key, *_KNOWN.get(key, (key.capitalize(), _OTHER_COLOURS[value % len(_OTHER_COLOURS)])))
            for value, key in enumerate(keys, 1)
        ]
        self.lv, self.myo, self.rv = map(self.value, ("lv", "myo", "rv"))

    def __iter__(self) -> Iterator[Structure]:
        return iter(self._structures)

    def value(self, key: str) -> int:
        """Give a class's value or, if the set lacks it, a value that no mask holds."""
        return self.names.index(key) + 1 if key in self.names else MAX_CLASSES

    def nearest(self, key: str) -> int:
        """Give a class's value or, for scar that has no class of its own, the wall's."""
        return self.myo if key in _INSIDE_THE_WALL and key not in self.names else self.value(key)

    def in_table_order(self) -> list[Structure]:
        """Give LV, wall and RV, then any others."""
        return sorted(self, key=lambda structure: {"lv": -3, "myo": -2, "rv": -1}.get(structure.key, structure.value))

    def drawn(self, labelled: str | None) -> list[int]:
        """Give the values that a data list's ``labelled`` words name. Without words, every class was drawn.

        >>> LabelSet().drawn("lv wall infarct")
        [2, 3]
        """
        given = (labelled or "").split() or self.names
        words = {word if word in self.names else _SYNONYMS.get(word, word) for word in given}
        if unknown := words - {*self.names, *_KNOWN, *_INSIDE_THE_WALL}:
            raise InputError(f"The column labelled names {min(unknown)!r}; the classes are {', '.join(self.names)}.")
        return [structure.value for structure in self if structure.key in words]
