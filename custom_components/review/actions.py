"""What the page asks for, checked and turned into patches. Nothing here writes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.common.errors import InputError
from custom_components.io.store.record import ACCEPTED, REJECTED
from custom_components.review import edits
from custom_components.review.contours import Contours, inside
from custom_components.review.history import Difference, Patch, Step
from custom_components.review.open_case import OpenCase
from custom_components.review.scar_edits import thresholded
from custom_components.writers.sheets import upright

Request = Mapping[str, Any]
THRESHOLD = "Scar threshold"
_LONGEST_NOTE = 2000
_MOST_POINTS = 5000
_LARGEST_RADIUS_MM = 50
_FURTHEST_PX = 1e6


def step_for(request: Request, cases: Sequence[OpenCase], done: Sequence[Step]) -> Step:
    """Give what a request's ``action`` changes. An edit is made to the first case, and a verdict is for all.

    Args:
        done: the ways back from the subject's earlier changes.
    """
    action, one = str(request.get("action")), cases[0]
    if action == "judge":
        return _judge(cases, request.get("verdict"))
    if action == "restore":
        patches = {one.name: _restored(one) for one in cases if one.restorable}
        step = Step("Back to the original mask", patches)
    elif action == "threshold":
        step = _threshold(one, request, done)
    elif action in _EDITS:
        text, patch = _EDITS[action](one, request)
        step = Step(f"{text} of {one.name}" if len(cases) > 1 else text, {one.name: patch})
    else:
        raise InputError("There is no such action.")
    if not any(patch.mask or patch.scar or patch.review for patch in step.patches.values()):
        raise InputError("That changes nothing.")
    return step


def note_of(request: Request) -> str | None:
    """Give the note that any request may bring along."""
    note = request.get("note")
    if note is not None and not (isinstance(note, str) and len(note) <= _LONGEST_NOTE):
        raise InputError(f"A note is a text of at most {_LONGEST_NOTE} characters.")
    return note and note.encode(errors="replace").decode()


class _Draft:
    """A copy of a case's mask or scar, with the ``view`` of it that the page has."""

    def __init__(self, one: OpenCase, *, scar: object = False) -> None:
        original = one.scar if scar else one.mask.voxels
        if original is None:
            raise InputError("No scar was sought in this case.")
        self.one, self.original, self.is_scar = one, original, bool(scar)
        self.voxels = original.copy(order="F")
        self.view = self.seen(self.voxels)
        self.slices, self.frames = self.view.shape[2:]

    def seen(self, voxels: np.ndarray) -> np.ndarray:
        return upright(voxels, self.one.scan.world_from_voxel)[0]

    def place(self, request: Request) -> tuple[int, int]:
        return _index(request.get("slice"), self.slices), _index(request.get("frame"), self.frames)

    def run(self, frames: object) -> list[int]:
        if not isinstance(frames, list) or not frames:
            raise InputError("No frame was named.")
        return list(dict.fromkeys(_index(frame, self.frames) for frame in frames))

    def contours(self, z: int, frame: int) -> Contours:
        return Contours(self.view[:, :, z, frame], self.one.labels, self.one.case.heart.pixel_mm)

    def wall(self, z: int, frame: int) -> np.ndarray:
        return self.seen(self.one.mask.voxels)[:, :, z, frame] == self.one.labels.myo

    def value(self, request: Request) -> int:
        return _index(request.get("value"), (SCAR_LABELS if self.is_scar else self.one.labels).num_classes)

    def words(self, z: int, frames: Sequence[int]) -> str:
        if len(frames) == self.frames:
            return f"slice {z}, all frames" if len(frames) > 1 else f"slice {z}"
        joined = " and " if len(frames) == 2 else " to "
        return f"slice {z}, " + (
            f"frame {frames[0]}" if len(frames) == 1 else f"frames {frames[0]}{joined}{frames[-1]}"
        )

    def patch(self) -> Patch:
        difference = Difference.between(self.original, self.voxels)
        return Patch(scar=difference) if self.is_scar else Patch(mask=difference)


def _take_out(one: OpenCase, request: Request) -> tuple[str, Patch]:
    draft, ventricle = _Draft(one), str(request.get("ventricle"))
    z, frames = _index(request.get("slice"), draft.slices), draft.run(request.get("frames"))
    edits.take_out(draft.view, z, frames, edits.ventricle_values(ventricle, one.labels))
    return f"{ventricle.upper()} removed from {draft.words(z, frames)}", draft.patch()


def _put_in(one: OpenCase, request: Request) -> tuple[str, Patch]:
    draft, ventricle = _Draft(one), str(request.get("ventricle"))
    z, frames = _index(request.get("slice"), draft.slices), draft.run(request.get("frames"))
    origins = edits.put_in(draft.view, z, frames, edits.ventricle_values(ventricle, one.labels))
    if not origins:
        raise InputError(f"The {ventricle.upper()} is there already. Drag or trace its contour to change it.")
    return f"{ventricle.upper()} copied from {', '.join(origins)} into {draft.words(z, frames)}", draft.patch()


def _paint(one: OpenCase, request: Request) -> tuple[str, Patch]:
    draft = _Draft(one, scar=request.get("scar"))
    (z, frame), value = draft.place(request), draft.value(request)
    radius_mm = _number(request.get("radius_mm"), _LARGEST_RADIUS_MM)
    stroke = edits.under_stroke(
        draft.view.shape[:2], _points(request.get("points")), radius_mm, one.case.heart.pixel_mm
    )
    if draft.is_scar:
        draft.view[:, :, z, frame][stroke & draft.wall(z, frame)] = value
    else:
        edits.paint(draft.contours(z, frame), stroke, value)
    return f"{'Brush' if value else 'Eraser'} in {draft.words(z, [frame])}", draft.patch()


def _outline(one: OpenCase, request: Request) -> tuple[str, Patch]:
    """With the outline as it was ``before`` a drag, only the pixels between the two change."""
    draft = _Draft(one, scar=request.get("scar"))
    (z, frame), value, shape = draft.place(request), draft.value(request), draft.view.shape[:2]
    if not value:
        raise InputError("An outline needs a structure.")
    after = inside(_points(request.get("points")), shape)
    before = inside(_points(request["before"]), shape) if "before" in request else None
    if draft.is_scar:
        edits.outline_scar(draft.view[:, :, z, frame], value, after & draft.wall(z, frame), before)
    else:
        edits.outline(draft.contours(z, frame), value, after, before)
    return f"Contour {'traced' if before is None else 'moved'} in {draft.words(z, [frame])}", draft.patch()


def _carry(one: OpenCase, request: Request) -> tuple[str, Patch]:
    draft = _Draft(one)
    z, frame = draft.place(request)
    given = request.get("frames") or [(frame + step) % draft.frames for step in (-1, 1)]
    frames = [other for other in draft.run(given) if other != frame]
    if one.model is None or not frames:
        raise InputError("Carrying a correction needs other frames, and the model's mask.")
    model = draft.seen(one.model)[:, :, z]
    edited = [other for other in frames if (draft.view[:, :, z, other] != model[..., other]).any()]
    edits.carry(draft.view[:, :, z], model, frame, frames, one.labels, one.case.heart.pixel_mm)
    replaced = ", in place of the earlier corrections there" if edited else ""
    return f"Correction of frame {frame} carried to {draft.words(z, frames)}{replaced}", draft.patch()


def _no_scar(one: OpenCase, request: Request) -> tuple[str, Patch]:
    draft = _Draft(one, scar=True)
    z = _index(request["slice"], draft.slices) if "slice" in request else None
    draft.view[:, :, slice(None) if z is None else z] = 0
    return f"Scar removed from {'all slices' if z is None else f'slice {z}'}", draft.patch()


def _threshold(one: OpenCase, request: Request, done: Sequence[Step]) -> Step:
    """Each of several moves starts from the scar before the first, so that moving back gives the same again."""
    draft, share, heart = _Draft(one, scar=True), _number(request.get("share"), 1), one.case.heart
    if not one.has_image:
        raise InputError("A threshold needs the image. Say where it is first.")
    scar = draft.original
    for text, patches in reversed(done):
        if not (text.startswith(THRESHOLD) and one.name in patches and (difference := patches[one.name].scar)):
            break
        scar = difference.applied_to(scar)
    for frame in range(draft.frames):
        heart.crop(draft.voxels)[..., frame] = thresholded(heart, scar, frame, share)
    return Step(f"{THRESHOLD} at {share:.0%}", {one.name: draft.patch()})


def _choose(one: OpenCase, request: Request) -> tuple[str, Patch]:
    phase, phases = str(request.get("phase")), one.case.phases
    if phase not in ("ED", "ES") or phase not in phases:
        raise InputError("Only a cine has an ED and an ES to choose.")
    frame = _index(request.get("frame"), one.case.frames)
    other = "ES" if phase == "ED" else "ED"
    if frame == phases[other]:
        raise InputError(f"Frame {frame} is {other}. Choose another {other} first.")
    review = one.review.pinned_to(one.record.result)
    chosen = replace(review, ed_frame=frame) if phase == "ED" else replace(review, es_frame=frame)
    is_the_rvs_too = one.case.chosen_rv_phases[phase == "ES"] is None
    return f"Frame {frame} set as {phase} of {'both ventricles' if is_the_rvs_too else 'the LV'}", Patch(
        review=None if chosen == review else chosen
    )


def _judge(cases: Sequence[OpenCase], verdict: object) -> Step:
    if verdict not in (ACCEPTED, REJECTED, None):
        raise InputError("A verdict is accepted or rejected.")
    given = None if verdict is None else str(verdict)
    patches = {one.name: Patch(review=one.review.judged(given, one.record.result)) for one in cases}
    return Step(given.capitalize() if given else "Verdict withdrawn", patches)


def _restored(one: OpenCase) -> Patch:
    scar = one.model_scar
    if one.model is None or (scar is None and one.scar is not None):
        raise InputError("The model's mask is no longer there. Segment the case again with --overwrite true.")
    review = replace(one.review.pinned_to(one.record.result), ed_frame=None, es_frame=None)
    differences = Difference.between(one.mask.voxels, one.model), Difference.between(one.scar, scar)
    return Patch(*differences, review, keeps_a_copy=True)


def _index(value: object, count: int) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise InputError("The case has no such slice, frame or class.")
    return value


def _number(value: object, largest: float) -> float:
    if not (isinstance(value, int | float) and 0 < value <= largest):
        raise InputError("The tool's size or level is out of range.")
    return value


def _points(given: Any) -> np.ndarray:
    try:
        points = np.array(given, float).reshape(-1, 2)
    except (TypeError, ValueError) as error:
        raise InputError("A stroke needs points.") from error
    if not (0 < len(points) <= _MOST_POINTS and (np.abs(points) < _FURTHEST_PX).all()):
        raise InputError("The stroke is empty, or too large.")
    return points


_EDITS: dict[str, Callable[[OpenCase, Request], tuple[str, Patch]]] = {
    "take_out": _take_out,
    "put_in": _put_in,
    "paint": _paint,
    "outline": _outline,
    "carry": _carry,
    "no_scar": _no_scar,
    "choose": _choose,
}
