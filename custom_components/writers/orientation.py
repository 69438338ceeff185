"""The way up of every picture of a case."""

from custom_components.anatomy.usual_view import UsualView
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.measures.case import Case, once
from custom_components.measures.wall import directions_of, wall_of, with_anterior


@once
def usual_view(case: Case) -> UsualView:
    """Give the turn that shows a case's slices in the usual way."""
    if case.view.name == SHORT_AXIS:
        if case.anterior is not None and directions_of(case.values) is not None:
            listed = directions_of(with_anterior(case.values, case.anterior, "manifest"))
            if listed is not None:
                return UsualView.as_listed(case.heart, listed)
        return UsualView.of_short_axis(case.heart, [wall_of(case, frame) for frame in case.phases.values()])
    header = case.scan.header
    return UsualView.of_axial(case.heart, oriented=bool(header["qform_code"] or header["sform_code"]))
