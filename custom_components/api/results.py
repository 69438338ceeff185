"""What :func:`custom_components.analyse` gives."""

import base64
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.common.errors import InputError
from custom_components.io.store.record import Values
from custom_components.measures.base import Column
from custom_components.measures.case import Case
from custom_components.reports.subjects import Subject
from custom_components.writers.bullseye import Bullseye
from custom_components.writers.pictures import Overlay


@dataclass(frozen=True, repr=False)
class SubjectResult:
    """A cine, a pair or a lone stack.

    Attributes:
        cases: each has the ``mask`` and the ``scan``; a pair has two, ED first. One that failed is not among them.
    """

    subject: Subject
    cases: list[Case]
    columns: list[Column]

    @property
    def name(self) -> str:
        """As in ``subjects.csv``."""
        return self.subject.name

    @property
    def status(self) -> str:
        """``ok``, ``check`` or ``failed``."""
        return self.subject.status

    @property
    def values(self) -> Values:
        """Its unrounded row of ``subjects.csv``. A blank is None, and ``message`` says why."""
        blanks = dict.fromkeys(column.key for column in self.columns if not column.optional)
        return {**self.subject.listed(), **blanks, **self.subject.cells()}

    @property
    def flags(self) -> list[Flag]:
        """What to look at before trusting the numbers."""
        return list(dict.fromkeys(flag for row in self.subject.rows for flag in row.flags))

    doubts = flags

    @property
    def mask(self) -> np.ndarray:
        """The labels on the input's grid: (X, Y, Z), and for a cine or a pair a fourth axis of frames."""
        if not self.cases:
            raise InputError(f"{self.name} has no mask. {self.subject.message}")
        if len({case.mask.shape for case in self.cases}) > 1:
            raise InputError("The stacks of this pair differ in shape. Take the mask of each of its cases.")
        mask = np.concatenate([case.mask for case in self.cases], axis=3)
        return mask[..., 0] if mask.shape[3] == 1 else mask

    @property
    def scar(self) -> np.ndarray | None:
        """On the mask's grid, 1 for infarct and 2 for no-reflow. None if no scar was sought."""
        parts = [case.scar for case in self.cases if case.scar is not None]
        return np.concatenate(parts, axis=3).reshape(self.mask.shape) if parts else None

    def pictures(self) -> list[bytes]:
        """Draw the contours of each case and the bullseye, as PNG."""
        pictures = []
        with tempfile.TemporaryDirectory() as folder:
            for case in self.cases:
                Overlay()(case, Path(folder).joinpath)
                pictures += [file.read_bytes() for file in Path(folder).glob("*.png")]
        bullseye = Bullseye().content(self.subject.rows[0].values, None, b"")
        return [*pictures, bullseye] if bullseye else pictures

    def __repr__(self) -> str:
        lines = [f"  {title}: {text}" for title, text in self._numbers()]
        return "\n".join([f"{self.name}: {self.status}. {self.subject.message}".strip(), *lines])

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><td>{escape(title)}</td><td>{escape(text)}</td></tr>" for title, text in self._numbers())
        images = "".join(
            f'<div><img alt="" src="data:image/png;base64,{base64.b64encode(png).decode()}"></div>'
            for png in self.pictures()
        )
        heading = f"<h4>{escape(self.name)}: {self.status}</h4><p>{escape(self.subject.message)}</p>"
        return f"{heading}{images}<table>{rows}</table>"

    def _numbers(self) -> list[tuple[str, str]]:
        values = self.subject.values
        held = [column for column in self.columns if values.get(column.key) is not None]
        return [(column.title, f"{column.rounded(values[column.key])} {column.unit}".strip()) for column in held]


class Results:
    """Each subject's :class:`SubjectResult`: iterate over them, or take one by its name.

    Where the input is one subject or one study, the attributes of its result, or of its short-axis cine's, are also
    attributes of this.
    """

    def __init__(self, results: list[SubjectResult], main: SubjectResult | None) -> None:
        self._results, self._main = {result.name: result for result in results}, main

    @property
    def table(self) -> list[Values]:
        """Every subject's values, as ``pandas.DataFrame`` takes them."""
        return [result.values for result in self]

    def __getitem__(self, name: str) -> SubjectResult:
        return self._results[name]

    def __iter__(self) -> Iterator[SubjectResult]:
        return iter(self._results.values())

    def __len__(self) -> int:
        return len(self._results)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or not (hasattr(SubjectResult, key) or key == "cases"):
            raise AttributeError(key)
        if self._main is None:
            example = f"result[{next(iter(self)).name!r}].{key}"
            raise InputError(f"The input holds several subjects. Choose one, as in {example}.")
        return getattr(self._main, key)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self)
