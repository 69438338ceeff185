"""Making a change to a subject: to all of its cases or to none, and only if the reader saw them as they are."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from custom_components.common.errors import InputError, OutputError
from custom_components.review.actions import Request, note_of, step_for
from custom_components.review.history import History, Patch, Step
from custom_components.review.open_case import ConflictError, OpenCase


def change(request: Request, cases: Sequence[OpenCase], seen: Mapping[str, object], history: History) -> str:
    """Do a request's ``action``, and say what was done.

    Args:
        cases: those that the request names. Undo and redo also need those that their step has patches for.
        seen: by case, the revision that the reader saw.
    """
    if any(seen.get(one.name, one.revision) != one.revision for one in cases):
        raise ConflictError
    action, note, named = request.get("action"), note_of(request), [one for one in cases if one.name in seen]
    if action == "note":
        _save(named, {one.name: Patch() for one in named}, note, history)
        return "Note saved"
    if action in ("undo", "redo"):
        source, target = (history.done, history.undone)[:: 1 if action == "undo" else -1]
        if not source:
            raise InputError(f"There is nothing to {action}.")
        text, patches = source[-1]
        target.append(Step(text, _save(cases, patches, None, history)))
        source.pop()
        return f"{'Undone' if action == 'undo' else 'Redone'}: {text}"
    text, patches = step_for(request, named, history.done)
    history.add(Step(text, _save(named, patches, note, history)))
    return f"Saved: {text}"


def _save(
    cases: Sequence[OpenCase], patches: Mapping[str, Patch], note: str | None, history: History
) -> dict[str, Patch]:
    """Give the ways back."""
    changed = [one for one in cases if one.name in patches]
    before, back = {one.name: (one.revision, one.review.note) for one in changed}, {}
    with cases[0].recorder.folder.mask_lock():
        if any(one.stored.revision() != one.revision for one in cases):
            raise ConflictError
        try:
            for one in changed:
                back[one.name] = one.save(patches[one.name], note)
        except OutputError:
            for one in (one for one in changed if one.name in back):
                with suppress(OutputError):
                    one.save(back[one.name], before[one.name][1])
            raise
        finally:
            history.revisions |= {one.name: one.revision for one in changed}
    for one in changed:
        one.assess(before[one.name][0])
    return back
