"""What the page asks for, checked and turned into a change of an open case."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from custom_components.common.errors import InputError
from custom_components.review import edits
from custom_components.review.open_case import ConflictError, OpenCase
from custom_components.writers.sheets import upright

Request = Mapping[str, Any]
_VERDICTS = ("accepted", "rejected", None)
_LONGEST_NOTE = 2000
_MOST_POINTS = 5000
_LARGEST_RADIUS_MM = 50


def act(one: OpenCase, request: Request) -> None:
    """Do a request's ``action``, if the reader saw the case as it is."""
    action = _ACTIONS.get(str(request.get("action")))
    if action is None:
        raise InputError("There is no such action.")
    if request.get("revision") != one.revision:
        raise ConflictError
    action(one, request)


def _take_out(one: OpenCase, request: Request) -> None:
    voxels, view = _copy(one)
    z, frames, ventricle = _place(request, view)
    edits.take_out(view, z, frames, edits.ventricle_values(ventricle, one.labels))
    one.change_mask(request["revision"], voxels, f"{ventricle.upper()} out of slice {z}{_in_frames(frames, view)}")


def _put_in(one: OpenCase, request: Request) -> None:
    voxels, view = _copy(one)
    z, frames, ventricle = _place(request, view)
    origins = edits.put_in(view, z, frames, edits.ventricle_values(ventricle, one.labels))
    if not origins:
        raise InputError(f"The {ventricle.upper()} is there already. Use the brush to change its contour.")
    text = f"{ventricle.upper()} into slice {z}{_in_frames(frames, view)}, copied from {', '.join(origins)}"
    one.change_mask(request["revision"], voxels, text)


def _paint(one: OpenCase, request: Request) -> None:
    voxels, view = _copy(one)
    z, frame = _index(request.get("slice"), view.shape[2]), _index(request.get("frame"), view.shape[3])
    value = _index(request.get("value"), one.labels.num_classes)
    try:
        points, radius_mm = np.array(request["points"], float).reshape(-1, 2), float(request["radius_mm"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("A stroke needs points and a radius.") from error
    if not (0 < len(points) <= _MOST_POINTS and np.isfinite(points).all() and 0 < radius_mm <= _LARGEST_RADIUS_MM):
        raise InputError("The stroke is empty, or too large.")
    edits.paint(view[:, :, z, frame], points, radius_mm, one.case.heart.pixel_mm, value)
    one.change_mask(
        request["revision"], voxels, f"{'Brush' if value else 'Eraser'} in slice {z}{_in_frames([frame], view)}"
    )


def _choose(one: OpenCase, request: Request) -> None:
    phase, phases = str(request.get("phase")), one.case.phases
    if phase not in ("ED", "ES") or phase not in phases:
        raise InputError("Only a cine has an ED and an ES to choose.")
    frame = _index(request.get("frame"), one.case.frames)
    other = "ES" if phase == "ED" else "ED"
    if frame == phases[other]:
        raise InputError(f"Frame {frame} is {other}. Choose another {other} first.")
    chosen = {"ED": one.review.ed_frame, "ES": one.review.es_frame, phase: frame}
    one.choose(request["revision"], chosen["ED"], chosen["ES"], f"Frame {frame} as {phase}")


def _judge(one: OpenCase, request: Request) -> None:
    verdict, note = request.get("verdict"), request.get("note", "")
    if verdict not in _VERDICTS or not isinstance(note, str) or len(note) > _LONGEST_NOTE:
        raise InputError(f"A verdict is accepted or rejected, with a note of at most {_LONGEST_NOTE} characters.")
    one.judge(request["revision"], verdict, note.encode(errors="replace").decode())


def _copy(one: OpenCase) -> tuple[np.ndarray, np.ndarray]:
    """Give a copy of the mask, and the view of it that the page has."""
    voxels = one.mask.voxels.copy(order="F")
    return voxels, upright(voxels, one.scan.world_from_voxel)[0]


def _place(request: Request, view: np.ndarray) -> tuple[int, list[int], str]:
    frames = request.get("frames")
    if not isinstance(frames, list) or not frames:
        raise InputError("No frame was named.")
    indices = list(dict.fromkeys(_index(frame, view.shape[3]) for frame in frames))
    return _index(request.get("slice"), view.shape[2]), indices, str(request.get("ventricle"))


def _index(value: object, count: int) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise InputError("The case has no such slice, frame or class.")
    return value


def _in_frames(frames: list[int], view: np.ndarray) -> str:
    if len(frames) == view.shape[3]:
        return ", all frames" if len(frames) > 1 else ""
    return f", frame {frames[0]}" if len(frames) == 1 else f", frames {frames[0]} to {frames[-1]}"


_ACTIONS: dict[str, Callable[[OpenCase, Request], None]] = {
    "take_out": _take_out,
    "put_in": _put_in,
    "paint": _paint,
    "choose": _choose,
    "judge": _judge,
    "undo": lambda one, request: one.undo(request["revision"]),
    "restore": lambda one, request: one.restore_model(request["revision"]),
}
