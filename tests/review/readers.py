"""What a reader does in the browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.reports.pages import CHROMIUM, RED, contour, loaded

needs_browser = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
expect.set_options(timeout=20_000)


def press(page, *keys, says=None):
    for key in keys:
        page.keyboard.press(key)
    if says:
        expect(page.locator("#toast")).to_contain_text(says)


def look(page):
    """Wait as long as the page wants a case to be seen before a verdict."""
    loaded(page)
    page.wait_for_timeout(450)


def circle_of(page, colour=RED, pane=0):
    """The centre and the radius of a contour, in the page's pixels."""
    points, corner = contour(page, colour, pane), page.locator("#panes canvas").nth(pane).bounding_box()
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre + np.array([corner["x"], corner["y"]]), np.ptp(points, axis=0).mean() / 2


def draw(page, points, says="Saved"):
    page.evaluate("document.getElementById('toast').replaceChildren()")
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point)
    page.mouse.up()
    press(page, says=says)


def ring(centre, radius, turns=1.0):
    angles = np.linspace(0, 2 * np.pi * turns, 33)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def rows_of(result, session):
    session.tables.flush()
    return result.rows
