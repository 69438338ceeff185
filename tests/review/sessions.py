"""Reviewing without a browser."""

import json
from contextlib import contextmanager

from custom_components.review.session import ReviewSession


@contextmanager
def session_of(folder, **overlay):
    path = folder.parent / "overlay.json"
    path.write_text(json.dumps(overlay))
    session = ReviewSession(folder, [path])
    try:
        yield session
    finally:
        session.tables.flush()


def do(session, case, action, **request):
    return session.act(case, {"action": action, "revision": session.case(case)["revision"], **request})


def take_out(session, case, z=3, frames=(0,), ventricle="lv"):
    return do(session, case, "take_out", slice=z, frames=list(frames), ventricle=ventricle)


def without_lv(mask, *index):
    mask = mask.copy()
    part = mask[:, :, *index]
    mask[:, :, *index] = part * (part == 1)
    return mask
