"""How to turn a stack's slices so that they look as a cardiologist expects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from custom_components.anatomy import segments
from custom_components.anatomy.heart import Heart
from custom_components.anatomy.wall import Wall

# Quarter turns and their mirror images keep every pixel as it is. The four that mirror nothing come first.
_TURNS = [np.linalg.matrix_power([[0, -1], [1, 0]], turns) * [side, 1] for side in (1, -1) for turns in range(4)]
# From the LV's middle to its septum and to its anterior wall, in RAS, in a heart that lies as usual.
_USUAL_SEPTUM, _USUAL_ANTERIOR = np.array([0.7, 0.7, 0.0]), np.array([-0.3, 0.3, 0.9])
_ALONG_AN_AXIS = 1 - 1e-6
_WALLS = ("Sep", "Ant", "Lat", "Inf")
_UNKNOWN = "The sides are unknown, so the image may be turned or mirrored."


@dataclass(frozen=True)
class UsualView:
    """A quarter turn, perhaps with a mirroring, of a ``Heart``'s slices.

    Attributes:
        screen_from_slice: (2, 2), from the slice's axes to those of a screen, which run to the right and down.
        sides: what then lies to the left, at the top, to the right and at the bottom. Empty where unknown.
        note: what the sides mean and where they come from, or that they are unknown.
    """

    screen_from_slice: np.ndarray
    sides: Sequence[str] = ("", "", "", "")
    note: str = _UNKNOWN

    @classmethod
    def of_short_axis(cls, heart: Heart, walls: Sequence[Wall | None]) -> Self:
        """See it from the apex, with the RV on the left and the anterior wall up.

        Args:
            walls: of the measured frames. They tell anterior from inferior here as they do for the bullseye.
        """
        found = [(wall, rad) for wall in walls if wall and (rad := segments.find_septum(wall)) is not None]
        if not found:
            return cls._without_a_septum(heart)
        by_header = [segments.anterior_by_header(*one) for one in found]
        side = np.sign(
            sum(own or segments.anterior_by_anatomy(*one) for own, one in zip(by_header, found, strict=True))
        )
        septum = np.array([np.cos(found[0][1]), np.sin(found[0][1])])
        if not side:
            return cls._unsided(septum)
        source = "the header" if any(by_header) else "the heart's shape"
        return cls._from_the_apex(septum, side * np.array([-septum[1], septum[0]]), source)

    @classmethod
    def as_listed(cls, heart: Heart, directions: np.ndarray) -> Self:
        """The same, given the (2, 3) directions in RAS towards the septum and the manifest's anterior wall."""
        septum, anterior = directions @ _plane_axes(heart)
        return cls._from_the_apex(septum, anterior, "the manifest")

    @classmethod
    def of_axial(cls, heart: Heart, *, oriented: bool) -> Self:
        """See it from the feet, with the patient's right on the left, if the header is ``oriented`` at all."""
        if not oriented:
            return cls(_TURNS[0])
        axes = _plane_axes(heart)
        left, up = [((0, 1, 0), (0, 0, 1)), ((1, 0, 0), (0, 0, 1)), ((1, 0, 0), (0, 1, 0))][_across(axes)]
        turn = _nearest_turn(left @ axes, up @ axes)
        right, down = turn @ axes.T
        sides = [_letter(towards) for towards in (-right, -down, right, down)]
        return cls(turn, sides, "The letters are the patient's sides, from the header.")

    @classmethod
    def _without_a_septum(cls, heart: Heart) -> Self:
        axes, footprints = _plane_axes(heart), [(heart.mask == heart.labels.value(key)) for key in ("rv", "lv")]
        septum = None
        if all(one.any() for one in footprints):
            rv, lv = (np.array(ndimage.center_of_mass(one.sum(axis=(2, 3)))) for one in footprints)
            septum = (rv - lv) * heart.pixel_mm
        # No heart's short axis is exactly axial, coronal or sagittal, but a header without orientation reads so.
        if np.abs(np.cross(*axes.T)).max() <= _ALONG_AN_AXIS:
            septum = _USUAL_SEPTUM @ axes if septum is None else septum
            return cls._from_the_apex(septum, _USUAL_ANTERIOR @ axes, "the header")
        return cls(_TURNS[0]) if septum is None else cls._unsided(septum)

    @classmethod
    def _from_the_apex(cls, septum: np.ndarray, anterior: np.ndarray, source: str) -> Self:
        note = f"Seen from the apex. The sides are from {source}."
        return cls(_nearest_turn(septum, anterior), _WALLS, note)

    @classmethod
    def _unsided(cls, septum: np.ndarray) -> Self:
        note = "Which wall is anterior is unknown, so the image may be upside down."
        return cls(_nearest_turn(septum, np.zeros(2)), (_WALLS[0], "", _WALLS[2], ""), note)

    def turned(self, planes: np.ndarray) -> np.ndarray:
        """View (X, Y, ...) so that the first axis runs to the right, and the second down."""
        swapped = planes if self.screen_from_slice[0, 0] else planes.swapaxes(0, 1)
        return swapped[:: self.screen_from_slice[0].sum(), :: self.screen_from_slice[1].sum()]


def _nearest_turn(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Put one direction on the left, and of the two ways to do that take the one that puts the other higher."""
    return min(_TURNS, key=lambda turn: (turn[0] @ left, turn[1] @ up))


def _plane_axes(heart: Heart) -> np.ndarray:
    """Give the slice's two axes as unit vectors in RAS, (3, 2)."""
    return heart.world_from_voxel[:3, :2] / heart.pixel_mm


def _across(axes: np.ndarray) -> int:
    return int(np.abs(np.cross(*axes.T)).argmax())


def _letter(direction: np.ndarray) -> str:
    axis = np.abs(direction).argmax()
    return "RAS"[axis] if direction[axis] > 0 else "LPI"[axis]
