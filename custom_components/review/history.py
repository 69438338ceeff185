"""The way back from each change to a subject, and forward again. It outlasts the cases being open."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from custom_components.io.store.record import Review

_STEPS_KEPT = 100


class Difference(NamedTuple):
    """The labels to put at some ``indices`` of a flattened array."""

    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def between(cls, now: np.ndarray | None, wanted: np.ndarray | None) -> Self | None:
        """Give what turns one array into another, or None if they are equal."""
        if now is None or wanted is None or now is wanted:
            return None
        flat = wanted.ravel(order="F")
        indices = np.flatnonzero(now.ravel(order="F") != flat).astype(np.uint32)
        return cls(indices, flat[indices]) if indices.size else None

    def applied_to(self, voxels: np.ndarray) -> np.ndarray:
        """Give a changed copy."""
        changed = voxels.copy(order="F")
        changed.ravel(order="F")[self.indices] = self.values
        return changed


class Patch(NamedTuple):
    """A change to one case. What is None stays, and so does the note, whatever the ``review`` holds.

    Attributes:
        keeps_a_copy: the reader's files are first copied to ``kept``.
    """

    mask: Difference | None = None
    scar: Difference | None = None
    review: Review | None = None
    keeps_a_copy: bool = False


class Step(NamedTuple):
    """A change in words, and its patches by case."""

    text: str
    patches: dict[str, Patch]


@dataclass
class History:
    """Each step of ``done`` takes a change back, and each of ``undone`` makes one again.

    Attributes:
        revisions: by case, of the files that the steps fit.
    """

    done: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)
    revisions: dict[str, str] = field(default_factory=dict)

    def add(self, way_back: Step) -> None:
        """Note a new change."""
        self.done, self.undone = [*self.done[1 - _STEPS_KEPT :], way_back], []

    def follow(self, name: str, revision: str) -> None:
        """Forget the steps if a case was changed by other means, since they would no longer fit its files."""
        if self.revisions.get(name, revision) != revision:
            self.done, self.undone = [], []
        self.revisions[name] = revision
