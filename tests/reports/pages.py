"""Runs that write the pages' data, and a browser to look at them."""

import base64
import io
import shutil
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
RED, GREEN, BLUE, YELLOW = (255, 70, 70), (70, 220, 90), (60, 150, 255), (255, 220, 0)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def tab(browser, width=1280, **options):
    """A page on a 1280 x 800 screen, whose script must raise no error."""
    with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        yield page
        assert errors == []


def show(page, address, case=None):
    """Load a page afresh, and wait for a case's images."""
    page.goto("about:blank")
    page.goto(address if case is None else f"{address}#case={case}")
    if case is not None:
        loaded(page)


def loaded(page):
    page.locator("#viewer[data-loaded=all]").wait_for()


def captions(page):
    return page.locator("#panes figcaption").all_text_contents()


def measure(page, key):
    return float(page.text_content(f"#measures [data-key={key}] dd"))


def pixels(page, index=0, selector="#panes canvas"):
    """What a canvas shows, as (rows, columns, RGBA)."""
    url = page.locator(selector).nth(index).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))).astype(int)


def contour(page, colour, index=0):
    """The (x, y) of a pane's pixels that have a contour's colour."""
    return np.argwhere(np.abs(pixels(page, index)[..., :3] - colour).max(axis=2) < 40)[:, ::-1]
