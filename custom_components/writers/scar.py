"""What lies behind the scar's numbers."""

import math

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from custom_components.anatomy.scar import NO_REFLOW
from custom_components.geometry.grids import bounding_box
from custom_components.io.files import atomic
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.store.case_folder import NETWORK_SCAR
from custom_components.measures.case import Case
from custom_components.measures.scar import DEVIATIONS_KEY, regions_of
from custom_components.writers.base import File, Writer
from custom_components.writers.orientation import usual_view

_TILE_PX, _LINE_PX = 160, 14
_MOST_SLICES = 16
_MARGIN_MM = 8
_COLOURS = {"remote region": (0, 225, 225), "infarct": (255, 220, 0), "no-reflow": (230, 110, 255)}


class NetworkScar(Writer):
    """``scar_network.nii.gz``, if a threshold made the scar. It places the regions whenever the case is measured."""

    follows_mask = False

    def __call__(self, case: Case, file: File) -> None:
        if case.network_scar is not None:
            write_nifti(file(NETWORK_SCAR), case.network_scar, case.scan.header)


class ThresholdFigure(Writer):
    """``thresholds.png``: the slices from base to apex, in a row for each method, with the remote region."""

    def __call__(self, case: Case, file: File) -> None:
        if DEVIATIONS_KEY not in case.values or (regions := regions_of(case, case.ed_frame)) is None:
            return
        heart, deviations = case.heart, case.values[DEVIATIONS_KEY]
        scars = {
            "Reader" if case.scar_corrected and case.network_scar is None else "Network": regions.guide,
            "FWHM": regions.by_fwhm(),
        }
        scars[f"{deviations} SD"] = regions.by_deviations(deviations)
        box = bounding_box(regions.wall, round(_MARGIN_MM / heart.pixel_mm.min()))
        held = np.flatnonzero(regions.wall.any(axis=(0, 1)))
        shown = held[:: math.ceil(len(held) / _MOST_SLICES)]
        view = usual_view(case)
        extent_mm = np.abs(view.screen_from_slice @ (heart.pixel_mm * regions.wall[box].shape[:2]))
        width, height = np.maximum(extent_mm / extent_mm.max() * _TILE_PX, 1).astype(int).tolist()
        sheet = Image.new("RGB", (max(width * len(shown), 2 * _TILE_PX), height * len(scars) + _LINE_PX))
        pen = ImageDraw.Draw(sheet)
        for row, (name, scar) in enumerate(scars.items()):
            for column, z in enumerate(shown):
                layers = (regions.image, regions.remote, scar > 0, scar == NO_REFLOW)
                image, *parts = (view.turned(layer[box][..., z]) for layer in layers)
                sheet.paste(_tile(image, parts, (width, height)), corner := (column * width, row * height))
                pen.text(corner, f"{name} {heart.file_slices[z]}", stroke_width=1, stroke_fill="black")
        for place, (name, colour) in enumerate(_COLOURS.items()):
            pen.text((2 + 100 * place, sheet.height - _LINE_PX), name, colour)
        with atomic(file("thresholds.png")) as partial:
            sheet.save(partial, "PNG", compress_level=1)


def _tile(image: np.ndarray, parts: list[np.ndarray], size: tuple[int, int]) -> Image.Image:
    """Outline (X, Y) parts on their image, each in its colour."""
    low, high = np.percentile(image, (0.5, 99.5))
    grey = Image.fromarray(((image.T - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8))
    tile = np.array(grey.resize(size, Image.Resampling.BILINEAR).convert("RGB"))
    for part, colour in zip(parts, _COLOURS.values(), strict=True):
        inside = np.array(Image.fromarray(part.T).resize(size, Image.Resampling.NEAREST))
        tile[inside & ~ndimage.binary_erosion(inside)] = colour
    return Image.fromarray(tile)
