"""A case's slices with their contours, in the usual view, from the files that the pages load."""

import base64
import io
import zlib
from typing import Any, Self

import numpy as np
from contourpy import contour_generator
from PIL import Image
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from scipy import ndimage

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.io.store.case_folder import CaseFolder
from custom_components.io.store.record import Values
from custom_components.measures.wall import directions_of
from custom_components.reports.pdf.fonts import width_of
from custom_components.reports.pdf.page import HEIGHT, WHITE, Page
from custom_components.writers.page_data import CONTOURS, VIEW, read_page_data

_MAGNIFICATION = 3
_MARGIN_MM = 6
_SMOOTHING_PX = 0.6
# Where a tile's number and its left, top, right and bottom letters lie, and how they are aligned.
_EDGES = ((0.02, 0.02, 0), (0.02, 0.47, 0), (0.5, 0.02, 0.5), (0.98, 0.47, 1), (0.5, 0.92, 0.5))


class Slices:
    """``layers`` are the mask and any scar, each with its classes and its labels as (frames, Z, Y, X) from the base."""

    def __init__(self, image: dict[str, Any], mask: dict[str, Any], labels: LabelSet) -> None:
        self.image, self.mask, self.order, self.phases = image, mask, mask["order"], mask["phases"]
        shape = (mask["frames"], len(self.order), mask["box"][3], mask["box"][2])
        self.layers = [
            (own, np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).reshape(shape))
            for own, packed in ((labels, mask["labels"]), (SCAR_LABELS, mask.get("scar")))
            if packed
        ]
        display = mask.get("display") or {"matrix": [1, 0, 0, 1], "sides": [], "note": "The sides are not marked."}
        self.turn, self.sides, self.note = np.reshape(display["matrix"], (2, 2)).T, display["sides"], display["note"]
        self.axes = np.reshape(display.get("axes") or np.zeros(6), (3, 2))
        held = np.argwhere(self.layers[0][1][list(self.phases.values())].any(axis=(0, 1)))[:, ::-1]
        low, high = (held.min(axis=0), held.max(axis=0) + 1) if held.size else (np.zeros(2), np.array(mask["box"][2:]))
        self.centre = (low + high) / 2 + mask["box"][:2]
        self.extent_mm = float(((high - low) * mask["pixel_mm"]).max()) + 2 * _MARGIN_MM

    @classmethod
    def of(cls, stored: CaseFolder, labels: LabelSet, layer: str = "") -> Self | None:
        """Read the input's slices or a ``layer`` of others, unless a run left those files out."""
        files = [stored.file(name.replace(".", f"_{layer}." if layer else ".")) for name in (VIEW, CONTOURS)]
        if not all(file.exists() for file in files):
            return None
        return cls(read_page_data(files[0]), read_page_data(files[1]), labels)

    @property
    def up(self) -> np.ndarray:
        """The direction in RAS of a tile's top."""
        return -self.axes @ self.turn[1] / (np.linalg.norm(self.axes @ self.turn[1]) or 1)

    def agree_with(self, values: Values) -> None:
        """Put the anterior wall at the top, where the manifest or another stack has told which that is."""
        directions = directions_of(values)
        if directions is not None and abs(cosine := self.up @ directions[1]) > 0.3 and (cosine < 0 or "" in self.sides):
            self.turn = self.turn * [[1], [np.sign(cosine)]]
            self.sides, self.note = ("Sep", "Ant", "Lat", "Inf"), "Seen from the apex."

    def shares_grid(self, other: Self) -> bool:
        """Tell whether both stacks' pixels lie alike, as those of a pair from one cine do."""
        near = np.abs((self.centre - other.centre) * self.mask["pixel_mm"]).max() < 3 * _MARGIN_MM
        return bool(near) and self.order == other.order and np.array_equal(self.axes, other.axes)

    def follow(self, other: Self) -> None:
        """Show what another stack on the same grid shows, the same way up, so that ED and ES compare."""
        self.turn, self.sides, self.centre = other.turn, other.sides, other.centre

    def spread(self, count: int) -> list[int]:
        """Give up to ``count`` of the file's slices, evenly from the first that holds the heart at ED to the last."""
        held = np.flatnonzero(self.layers[0][1][next(iter(self.phases.values()))].any(axis=(1, 2)))
        held = held if held.size else np.arange(len(self.order))
        return [
            self.order[held[place]] for place in np.unique(np.linspace(0, len(held) - 1, count).round().astype(int))
        ]

    def draw(
        self, page: Page, x: float, y: float, side: float, z: int, frame: int, extent_mm: float, *, sides: bool
    ) -> None:
        """Draw a square tile that shows ``extent_mm``, with the letters of the ``sides`` or without."""
        left, top = self.mask["box"][:2]
        page_from_pixel = self.turn * self.mask["pixel_mm"] * side / extent_mm
        origin = np.array([x, y]) + side / 2 - page_from_pixel @ self.centre
        page.box(x, y, side, side, (0, 0, 0))
        with page.clipped(x, y, side):
            self._draw_image(page, z, frame, page_from_pixel, origin)
            for labels, voxels in self.layers if z in self.order else ():
                for structure in labels:
                    for points in _outlines(voxels[frame, self.order.index(z)] == structure.value):
                        page.line((points + np.array([left, top])) @ page_from_pixel.T + origin, structure.colour, 0.6)
        for text, (across, down, align) in zip([str(z), *(self.sides if sides else ())], _EDGES, strict=False):
            width = width_of(text or "?", 5.5)
            page.box(x + across * side - align * width - 0.3, y + down * side - 0.4, width + 0.6, 2.3, (0, 0, 0))
            page.text(x + across * side, y + down * side + 1.5, text or "?", 5.5, WHITE, align=align)

    def _draw_image(self, page: Page, z: int, frame: int, page_from_pixel: np.ndarray, origin: np.ndarray) -> None:
        (left, top, width, height), (row, column) = self.image["box"], divmod(frame, self.image["columns"])
        sheet, content = (
            Image.open(io.BytesIO(base64.b64decode(self.image["sheets"][z].partition(",")[2]))),
            io.BytesIO(),
        )
        tile = sheet.crop((column * width, row * height, (column + 1) * width, (row + 1) * height))
        size = [side * (_MAGNIFICATION if width < 200 else 1) for side in tile.size]
        tile.resize((size[0], size[1]), Image.Resampling.BICUBIC).save(content, "JPEG", quality=85)
        # A PDF's images fill the unit square, and both they and its pages run upwards.
        upwards = np.array([[mm], [-mm]])
        axes, corner = upwards * page_from_pixel * (width, -height), page_from_pixel @ (left, top + height) + origin
        page.canvas.saveState()
        page.canvas.transform(*axes.T.ravel(), corner[0] * mm, (HEIGHT - corner[1]) * mm)
        page.canvas.drawImage(ImageReader(content), 0, 0, 1, 1)
        page.canvas.restoreState()


def _outlines(inside: np.ndarray) -> list[np.ndarray]:
    """Give closed lines of (x, y), where pixel ``i`` reaches from ``i`` to ``i + 1``."""
    if not inside.any():
        return []
    smooth = ndimage.gaussian_filter(np.pad(inside, 1).astype(np.float32), _SMOOTHING_PX, mode="constant")
    return [np.asarray(line) - 0.5 for line in contour_generator(z=smooth, line_type="Separate").lines(0.5)]
