"""A study as a list of stacks, each taken for one kind of series."""

from collections import Counter
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from custom_components.common.grouping import group_by
from custom_components.geometry.rigid import USUAL_LONG_AXIS
from custom_components.io.formats.dicom.headers import DicomImage
from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.dicom.traits import IMAGINARY, MAP, PERFUSION, PHASE, REAL, Traits
from custom_components.io.studies import kinds
from custom_components.io.studies.acquisitions import acquisitions, order
from custom_components.io.studies.assembly import LeftOut, assemble
from custom_components.io.studies.substacks import (
    SHORTEST_CINE_MS,
    STACK_SLICES,
    SliceFrames,
    Substack,
    is_prepared,
    split_series,
    substacks_of,
    usual_count,
)

_USUAL_AXIS_LPS = np.multiply(USUAL_LONG_AXIS, (-1, -1, 1))
# Cosines between normals.
_PARALLEL, _AXIAL, _SHORT_AXIS, _ACROSS = 0.9994, 0.95, 0.75, 0.3
_LONGEST_HEARTBEAT_MS = 3000
_LATE_INVERSION_MS = (100, 800)
MANY_SLICES = 6
MULTI_ECHO, PREPARED = "multi-echo", "inversion times or perfusion"
SPIN_ECHO, EARLY = "spin echo", "early enhancement"


@dataclass(frozen=True)
class Series:
    """One acquisition, which may span several DICOM series.

    Attributes:
        plane: ``short-axis``, ``axial`` or None.
        purpose: why it is no plain anatomical image, if it is not.
        numbers: of every series that it was assembled from.
        with_phase: phase images were made with it, as in a flow measurement.
    """

    stack: DicomStack
    kind: str
    plane: str | None
    purpose: str | None
    numbers: frozenset[int]
    with_phase: bool


def classify(study: list[DicomImage], left_out: LeftOut, *, trusted: bool = False) -> list[Series]:
    """Assemble every acquisition of a study, and add the images that are in none to ``left_out``."""
    identity = attrgetter("instance_uid", "instance", "position", "trigger_ms", "series", "traits", "echo")
    copies = group_by(study, identity)
    left_out.append(([frame for same in copies for frame in same[1:]], "a copy of another file"))
    frames, complex_parts = _anatomical([same[0] for same in copies], left_out)
    found = []
    for plane in _parallel(frames):
        for family in group_by(plane, _family):
            substacks = [item for series in split_series(family) for item in _labelled_substacks(series, left_out)]
            for same in group_by(substacks, lambda item: (item[1], usual_count(item[0]) > 1)):
                for group in acquisitions([substack for substack, _ in same], trusted=trusted):
                    found.append((group, assemble(group, left_out), same[0][1]))
    found.sort(key=lambda item: min(order(substack[0]) for substack in item[0]))
    views = [stack.reference.normal for _, stack, why in found if _beats(stack, why) and len(stack.slices) <= 3]
    with_phase = {(frame.position, frame.traits.sequence, frame.echo, frame.shape) for frame in complex_parts}
    series, seen = [], Counter[tuple[object, ...]]()
    for group, stack, purpose in found:
        first, numbers = stack.reference, frozenset(int(f.series[0]) for substack in group for s in substack for f in s)
        # The numbers of the largest substack outlast repeats, additions and repairs.
        key = (first.study, int(max(group, key=len)[0][0].series[0]), first.traits.component)
        seen[key] += 1
        beats = purpose not in (MAP, PERFUSION, PREPARED)
        stack = replace(stack, beats=beats, identity=repr((*key, seen[key])))
        view = _plane(stack, views)
        paired = (first.position, first.traits.sequence, first.echo, first.shape) in with_phase
        series.append(Series(stack, _kind(stack, view, purpose), view, purpose, numbers, paired))
    return series


def _anatomical(frames: list[DicomImage], left_out: LeftOut) -> tuple[list[DicomImage], list[DicomImage]]:
    """Part magnitude and phase-sensitive images from phase maps and from the two halves of complex data."""
    halves = {frame.position for frame in frames if frame.traits.component == IMAGINARY}
    kept: list[DicomImage] = []
    others: list[DicomImage] = []
    for frame in frames:
        component = frame.traits.component
        half = component == REAL and frame.position in halves and not frame.traits.late
        (others if half or component in (PHASE, IMAGINARY) else kept).append(frame)
    left_out.append((others, "not a magnitude image"))
    return kept, others


def _family(frame: DicomImage) -> tuple[object, ...]:
    traits = frame.traits
    reconstruction = traits.component, traits.derived, traits.phase_sensitive
    return traits.sequence, *reconstruction, traits.purpose, traits.spoiled, traits.early, is_prepared(frame)


def _parallel(frames: list[DicomImage]) -> list[list[DicomImage]]:
    """Group images whose planes are parallel to within two degrees."""
    planes: list[list[DicomImage]] = []
    for same in group_by(frames, attrgetter("orientation")):
        plane = next((plane for plane in planes if abs(plane[0].normal @ same[0].normal) > _PARALLEL), None)
        planes.append(same) if plane is None else plane.extend(same)
    return planes


def _labelled_substacks(series: list[DicomImage], left_out: LeftOut) -> list[tuple[Substack, str | None]]:
    """Give a series' substacks, each with its purpose. Of several echoes the first is kept."""
    purpose = series[0].traits.purpose
    places = group_by(series, attrgetter("position"))
    # A repeated slice may differ a little in echo time, but then the others do not.
    if sum(len({frame.echo for frame in same}) > 1 for same in places) > len(places) / 2:
        firsts = {same[0].position: min(frame.echo for frame in same) for same in places}
        left_out.append(([frame for frame in series if frame.echo != firsts[frame.position]], "a later echo"))
        series, purpose = [frame for frame in series if frame.echo == firsts[frame.position]], purpose or MULTI_ECHO
    substacks = substacks_of(series)
    if usual_count(substacks[0]) == 1:
        purpose = (_purpose_of_still(series[0].traits) or purpose) if purpose in (None, MULTI_ECHO) else purpose
    elif not _can_be_phases(max(substacks[0], key=len)) and purpose not in (MAP, PERFUSION):
        purpose = PREPARED
    return [(substack, purpose) for substack in substacks]


def _purpose_of_still(traits: Traits) -> str | None:
    """Tell what resembles late enhancement. Black-blood and oedema images are inverted too, and are spin echoes."""
    return SPIN_ECHO if traits.spin_echo else PERFUSION if traits.saturated else EARLY if traits.early else None


def _can_be_phases(frames: SliceFrames) -> bool:
    """Tell a heartbeat from a series of inversion times, and from one image of each of many beats."""
    times = [frame.trigger_ms or 0 for frame in frames]
    span_ms = max(times) - min(times)
    if frames[0].traits.inverted or len({frame.inversion_ms for frame in frames}) > 1:
        return False
    if span_ms > SHORTEST_CINE_MS:
        return span_ms <= _LONGEST_HEARTBEAT_MS
    # A cine that has lost its trigger times has 0 for them, where perfusion waits for one point of every beat.
    return not is_prepared(frames[0]) and min(times) <= span_ms


def _beats(stack: DicomStack, purpose: str | None) -> bool:
    return len(stack.slices[0]) > 1 and purpose is None


def _plane(stack: DicomStack, views: list[np.ndarray]) -> str | None:
    """A heart that lies unusually is known by its long-axis views, of which a short-axis stack crosses two."""
    normal, traits = stack.reference.normal, stack.reference.traits
    few = len(stack.slices) < STACK_SLICES
    if traits.named_long_axis and not traits.named_short_axis and (few or abs(normal @ _USUAL_AXIS_LPS) < _SHORT_AXIS):
        return None
    # A four-chamber view can be nearly axial.
    if abs(normal[2]) > (_PARALLEL if few else _AXIAL) and not traits.named_short_axis:
        return kinds.AXIAL
    crossed = [view for view in views if abs(view @ normal) < _ACROSS]
    planned = len(stack.slices) >= MANY_SLICES and any(abs(view @ crossed[0]) < 0.9 for view in crossed)
    usual = abs(normal @ _USUAL_AXIS_LPS) > _SHORT_AXIS
    return kinds.SHORT_AXIS if usual or planned or traits.named_short_axis else None


def _kind(stack: DicomStack, plane: str | None, purpose: str | None) -> str:
    first = stack.reference
    if _beats(stack, purpose):
        if plane:
            return kinds.AXIAL_CINE if plane == kinds.AXIAL else kinds.SHORT_AXIS_CINE
        across = abs(first.normal @ _USUAL_AXIS_LPS) < _ACROSS
        long_axis = first.traits.named_long_axis or across or len(stack.slices) < MANY_SLICES
        return kinds.LONG_AXIS_CINE if long_axis else kinds.OTHER
    if len(stack.slices[0]) > 1 or purpose not in (None, MULTI_ECHO):
        return kinds.OTHER
    nulled = _LATE_INVERSION_MS[0] <= first.inversion_ms <= _LATE_INVERSION_MS[1] if first.inversion_ms else False
    inverted = nulled or (first.traits.inverted and not first.inversion_ms) or first.traits.component == REAL
    return kinds.LATE_ENHANCEMENT if first.traits.late or (inverted and purpose is None) else kinds.OTHER
