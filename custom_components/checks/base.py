"""What a check is."""

from collections.abc import Iterable, Sequence

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import AXIAL, SHORT_AXIS
from custom_components.io.store.record import Values
from custom_components.measures.case import Case

# Less than this of a structure in a slice is noise.
SMALLEST_AREA_MM2 = 60.0


class Check:
    """Gives flags from either of two methods. Any flag marks its case ``check``.

    Attributes:
        views: those in which it holds.
        needs_image: it reads the image. For a mask that is corrected after its input has gone, its flags stay.
        first: it runs before the measures, since its flags withhold numbers. The others see ``case.values``.
    """

    views: Sequence[str] = (SHORT_AXIS, AXIAL)
    needs_image = False
    first = False

    def of_case(self, case: Case) -> Iterable[Flag]:
        """Look at a stack or a cine."""
        return ()

    def facts(self, case: Case) -> Values:
        """Give what :meth:`of_pair` needs of a lone stack, under keys that start with ``_``."""
        return {}

    def of_pair(self, ed: Values, es: Values) -> Iterable[Flag]:
        """Look at the values of an ED and an ES file, which by now include the pair's."""
        return ()


def flag_at(case: Case, text: str, slices: Sequence[int] = (), frame: int | None = None) -> Flag:
    """Make a flag whose ``{place}`` names slices of ``case.heart`` and a frame, by their indices in the file."""
    indices = sorted(case.heart.file_slices[z] for z in slices)
    parts = [f"slice{'s' * (len(indices) > 1)} {', '.join(map(str, indices))}"] if indices else []
    if frame is not None and case.frames > 1:
        phase = "".join(f" ({name})" for name, own in case.phases.items() if own == frame)
        parts.append(f"frame {frame}{phase}")
    return Flag(text.format(place=" of ".join(parts) or "the stack"), indices[0] if indices else None, frame)


# Users' own checks know it by this name too.
doubt_at = flag_at
