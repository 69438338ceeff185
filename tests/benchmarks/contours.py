"""Bring a slice of a York cine to the experts' contours through the review page, and carry that to its neighbours.

    python -m tests.benchmarks.contours y01.nii.gz y01_label.nii.gz

The pointer is scripted: it follows the experts' contours, with a tremor.
"""

import logging
import tempfile
from pathlib import Path

import fire
import nibabel as nib
import numpy as np
from contourpy import contour_generator
from scipy import ndimage

from custom_components.geometry.grids import dice
from custom_components.review.server import serving
from custom_components.review.session import ReviewSession
from custom_components.writers.sheets import upright
from tests.reports.pages import chromium, show, tab
from tests.review.readers import draw, press
from tests.review.sessions import do
from tests.support.running import infer

_TREMOR_PIXELS = 0.4
_AIM = 0.95
_MOST_DRAGS = 30
_RANDOM = np.random.default_rng(0)


def _regions(plane):
    """What the endocardium and the epicardium enclose."""
    return plane == 3, plane >= 2


def _dice(plane, true):
    return np.array([dice(*pair) for pair in zip(_regions(plane), _regions(true), strict=True)])


def _outline(region):
    smooth = ndimage.gaussian_filter(region.T.astype(float), 0.7)
    return max(contour_generator(z=smooth).lines(0.5), key=len) + 0.5


def _by_hand(points):
    return points + _RANDOM.normal(0, _TREMOR_PIXELS, points.shape)


def _to_screen(page, packed):
    """Give the function from a slice's pixels to the page's, for the left pane."""
    pane, (corner, size) = page.locator("#panes canvas").first.bounding_box(), np.reshape(packed["box"], (2, 2))
    sides, turn = np.array([pane["width"], pane["height"]]), np.reshape(packed["display"]["matrix"], (2, 2))
    scale = sides.min() / (size * packed["pixel_mm"]).max() * np.array(packed["pixel_mm"])
    return lambda points: (points - corner - size / 2) * scale @ turn + [pane["x"], pane["y"]] + sides / 2


def _drag(page, to_screen, plane, true):
    """Pull the point that is furthest from the experts' contour on to it."""
    index = _dice(plane, true).argmin()
    own, theirs = (_outline(_regions(one)[index]) for one in (plane, true))
    apart = np.linalg.norm(own[:, None] - theirs, axis=2)
    worst = apart.min(axis=1).argmax()
    draw(page, to_screen(np.vstack([own[worst], _by_hand(theirs[apart[worst].argmin()])])), says=".")


def main(image, label):
    """Print each figure."""
    logging.disable(logging.WARNING)
    true = upright(np.asarray(nib.load(label).dataobj), affine := nib.load(image).affine)[0]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, tab(browser) as page:
        result = infer(Path(image), Path(folder))
        name, session, frame = result.row["case"], ReviewSession(folder), int(result.row["es_frame"])

        def mask():
            return upright(result.mask(name), affine)[0]

        model, frames = mask(), true.shape[3]
        slices = np.flatnonzero(((true == 3).any(axis=(0, 1)) & (model == 3).any(axis=(0, 1))).all(axis=1)).tolist()
        z = min(slices, key=lambda z: _dice(model[:, :, z, frame], true[:, :, z, frame]).sum())

        def scores(of, own=frame):
            return _dice(of[:, :, z, own], true[:, :, z, own])

        print(f"The worst slice at ES: {z}, frame {frame}. Dice of endo- and epicardium: {scores(model).round(3)}")
        with serving(session) as address:
            show(page, address, f"{name}&slice={z}&frames={frame}-{frame}")
            to_screen, drags = _to_screen(page, session.case(name)["mask"]), 0
            press(page, "w")
            while scores(mask()).min() < _AIM and drags < _MOST_DRAGS:
                _drag(page, to_screen, mask()[:, :, z, frame], true[:, :, z, frame])
                drags += 1
            print(f"After one key and {drags} drags: {scores(mask()).round(3)}")
            page.click("text=Start over")
            press(page, says="Back to")
            for region in _regions(true[:, :, z, frame]):
                press(page, "u")
                draw(page, to_screen(_by_hand(_outline(region))))
            print(f"After two keys and two traces: {scores(mask()).round(3)}")
            press(page, "k", says="carried")
            for other in (frame - 1, frame + 1):
                print(f"Carried to frame {other}: {scores(model, other).round(3)} to {scores(mask(), other).round(3)}")
            pairs = []
            for z in slices:
                for frame in range(0, frames, 4):
                    do(session, name, "restore")
                    for value, region in zip((3, 2), _regions(true[:, :, z, frame]), strict=True):
                        points = _by_hand(_outline(region)).tolist()
                        do(session, name, "outline", slice=z, frame=frame, value=value, points=points)
                    do(session, name, "carry", slice=z, frame=frame)
                    others, carried = ((frame - 1) % frames, frame + 1), mask()
                    pairs += [(scores(model, other), scores(carried, other)) for other in others]
    before, after = np.moveaxis(pairs, 1, 0)
    means = f"{before.mean(axis=0).round(3)} to {after.mean(axis=0).round(3)}"
    nearer = f"{(after > before).sum(axis=0)} of {len(pairs)}"
    print(f"Carried in every slice from every fourth frame: {means}; nearer in {nearer}")


if __name__ == "__main__":
    fire.Fire(main)
