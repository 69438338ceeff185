"""What a measure is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.io.store.record import Values
from custom_components.measures.case import Case

_BLANK = "_blank "


class Column(NamedTuple):
    """A number's key in the tables, its title and unit on a page, and the decimals that it can mean.

    One that is ``indexed`` is also given per square metre of body surface, as ``KEY_m2``. One that is no
    ``quantity``, such as a frame's number, has no mean over a group. An ``optional`` one is in a table only if
    some row has it.
    """

    key: str
    title: str
    unit: str = ""
    digits: int = 1
    indexed: bool = False
    quantity: bool = True
    optional: bool = False

    @property
    def per_m2(self) -> Column:
        """The indexed column."""
        return Column(f"{self.key}_m2", f"{self.title} index", f"{self.unit}/m²", self.digits, optional=self.optional)

    def rounded(self, value: Any) -> Any:
        """Drop the decimals that a number cannot mean.

        >>> Column("a", "A").rounded(57.349), Column("a", "A", digits=0).rounded(71.6)
        (57.3, 72)
        """
        return round(float(value), self.digits or None) if isinstance(value, float) else value


def blank(topic: str, reason: str | None) -> Values:
    """Say why a measure has no value. The row shows it as a note, until a later word on the topic replaces it."""
    return {_BLANK + topic: reason}


def reasons(values: Values) -> list[str]:
    """Give what :func:`blank` has said."""
    return list(dict.fromkeys(text for key, text in values.items() if key.startswith(_BLANK) and text))


class Measure:
    """Declares ``columns``, and gives their values from any of three methods.

    A key that starts with ``_`` stays out of the tables, and carries plain data from :meth:`of_frame` to
    :meth:`of_beat`. That is how an ED and an ES file get what a cine gets. For a value that the input
    cannot support, give :func:`blank`.

    Attributes:
        views: those in which it holds. In any other it stays blank.
        needs_image: it reads the image, and stays blank for a mask that is corrected after its input has gone.
    """

    columns: Sequence[Column] = ()
    views: Sequence[str] = (SHORT_AXIS, AXIAL)
    needs_image = True

    def of_frame(self, case: Case, frame: int) -> Values:
        """Measure a lone stack, or a cine at ED and at ES. The table shows ED's values."""
        return {}

    def of_beat(self, ed: Values, es: Values) -> Values:
        """Combine what all measures found at ED and at ES."""
        return {}

    def of_cine(self, case: Case) -> Values:
        """Measure a whole heartbeat. ``case.values`` holds all that the other two methods found."""
        return {}
