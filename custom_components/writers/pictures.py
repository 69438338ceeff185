"""Contours drawn on slices. Pictures have one byte a pixel, which is what makes them cheap to compress."""

import math
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from custom_components.anatomy.heart import Heart
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.papillary import PAPILLARY
from custom_components.anatomy.scar import join_scar, with_scar_classes
from custom_components.anatomy.usual_view import UsualView
from custom_components.geometry.sampling import resize
from custom_components.io.files import atomic
from custom_components.measures.case import Case
from custom_components.measures.papillary import muscle_of
from custom_components.writers.base import File, Writer
from custom_components.writers.lettering import lettering
from custom_components.writers.orientation import usual_view
from custom_components.writers.sheets import case_window

_TILE_PX = 160
_COLUMNS = 6
_LONG_STACK = 20
_MOST_SLICES = 36
_GREYS = 64
_WORD_GAP_PX = 8
_GREY_PALETTE = [round(grey * 255 / (_GREYS - 1)) for grey in range(_GREYS) for _ in range(3)]
_BEAT_MS = 1000
# Where the left, top, right and bottom letters lie, as shares of the room in a tile's rows and columns.
_EDGES = ((0.5, 0), (0, 0.5), (0.5, 1), (1, 0.5))


class Overlay(Writer):
    """``overlay.png``: the slices from base to apex, with any scar or papillary muscles; a cine at ED and ES."""

    def __call__(self, case: Case, file: File) -> None:
        heart, labels, view, window = case.heart, case.labels, usual_view(case), None
        if case.scar is not None:
            heart, labels = heart.with_mask(join_scar(case.mask, case.scar, labels)), with_scar_classes(labels)
        slices = range(heart.mask.shape[2])
        if len(slices) > _LONG_STACK and (held := np.flatnonzero(heart.mask.any(axis=(0, 1, 3)))).size:
            slices = slices[max(int(held[0]) - 2, 0) : int(held[-1]) + 3]
        shown = list(slices[:: math.ceil(len(slices) / _MOST_SLICES)])
        columns = math.ceil(len(shown) / math.ceil(len(shown) / _COLUMNS))
        if case.scar is not None and isinstance(each := case_window(case), np.ndarray):
            window = each[:, np.take(heart.file_slices, shown), None, None].astype(np.float32)
        sheets = []
        for phase, frame in case.phases.items():
            mask = heart.mask[:, :, shown, frame]
            if "lv_papillary_g" in case.values and (muscle := muscle_of(case, frame)) is not None:
                labels = LabelSet([*case.labels.names, PAPILLARY])
                mask = np.where(muscle[:, :, shown], np.uint8(labels.value(PAPILLARY)), mask)
            tiles = _tiles(heart, view, heart.image[:, :, shown, frame], mask, window)
            sheets.append(_sheet(tiles, [f"{phase} {heart.file_slices[z]}".strip() for z in shown], columns, view))
        _save(file("overlay.png"), [np.vstack(sheets)], labels, view)


class BeatingHeart(Writer):
    """``cine.gif``: the most basal slice that the LV reaches, a middle and an apical one."""

    def __call__(self, case: Case, file: File) -> None:
        if case.frames == 1:
            return
        heart, view = case.heart, usual_view(case)
        held = np.flatnonzero(heart.areas_mm2["lv"].any(axis=1))
        held = held if held.size else np.arange(heart.mask.shape[2])
        shown = list(dict.fromkeys(held[int(share * len(held))] for share in (0, 0.4, 0.8)))
        image, mask = (part[:, :, shown].reshape(*part.shape[:2], -1, order="F") for part in (heart.image, heart.mask))
        frames, captions = (
            np.split(_tiles(heart, view, image, mask), case.frames),
            [str(heart.file_slices[z]) for z in shown],
        )
        _save(file("cine.gif"), [_sheet(tiles, captions, len(shown), view) for tiles in frames], case.labels, view)


class MapFigure(Writer):
    """``maps.png``, if there are several maps: the slice with the largest LV, and each map's view of it."""

    follows_mask = False

    def __call__(self, case: Case, file: File) -> None:
        maps = case.prediction.maps if case.prediction else {}
        if len(maps) < 2:
            return
        heart, view = case.heart, usual_view(case)
        z, frame = np.unravel_index(heart.areas_mm2["lv"].argmax(), heart.areas_mm2["lv"].shape)
        mask = heart.mask[:, :, [z], frame]
        tiles = [_tiles(heart, view, heart.image[:, :, [z], frame], mask)]
        stacks = (one.on(heart.world_from_voxel, heart.mask.shape).frame(int(frame)) for one in maps.values())
        tiles += [_tiles(heart, view, stack[:, :, [z]], np.zeros_like(mask)) for stack in stacks]
        captions = ["image", *(name.removeprefix("map_") for name in maps)]
        _save(file("maps.png"), [_sheet(np.concatenate(tiles), captions, 4, view)], case.labels, view)


def _tiles(
    heart: Heart, view: UsualView, image: np.ndarray, mask: np.ndarray, window: np.ndarray | None = None
) -> np.ndarray:
    """Turn (X, Y, N) into (N, rows, columns) of palette indices, with square pixels. ``window`` is (2, N, 1, 1)."""
    extent_mm = np.abs(view.screen_from_slice @ (heart.pixel_mm * image.shape[:2]))[::-1]
    image, mask = view.turned(image), view.turned(mask)
    size = np.maximum(extent_mm / extent_mm.max() * _TILE_PX, 1).astype(int).tolist()
    planes = np.nan_to_num(np.ascontiguousarray(image.T, dtype=np.float32), posinf=0, neginf=0)
    low, high = np.percentile(planes[:, ::4, ::4], (0.5, 99.5)).astype(np.float32) if window is None else window
    scaled = torch.from_numpy((planes - low) * ((_GREYS - 1) / np.where(high > low, high - low, np.float32(1))))
    grey = resize(scaled[:, None], tuple(size))[:, 0].clamp_(0, _GREYS - 1).byte().numpy()
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(planes.shape[1:], size, strict=True)
    )
    labels = mask.T.take(rows, axis=1).take(columns, axis=2)
    # A border is drawn on the side of the higher label, so that it is one pixel wide.
    lowest = labels.copy()
    for here, there in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
        np.minimum(lowest[:, here], labels[:, there], out=lowest[:, here])
        np.minimum(lowest[:, :, here], labels[:, :, there], out=lowest[:, :, here])
    return np.where(labels > lowest, labels + np.uint8(_GREYS - 1), grey)


def _sheet(tiles: np.ndarray, captions: Sequence[str], columns: int, view: UsualView) -> np.ndarray:
    """Lay tiles out in rows. The first has the sides' letters."""
    height, width = tiles.shape[1] + 2, tiles.shape[2] + 2
    sheet = np.zeros((math.ceil(len(tiles) / columns) * height, columns * width), np.uint8)
    for index, (tile, caption) in enumerate(zip(tiles, captions, strict=True)):
        row, column = divmod(index, columns)
        place = sheet[row * height + 1 :, column * width + 1 :][: height - 2, : width - 2]
        place[:] = tile
        text = _caption(caption)[: height - 2, : width - 2]
        place[: len(text), : text.shape[1]] = text
        for side, corner in zip(view.sides, _EDGES, strict=True) if index == 0 else ():
            text = _caption(side or "?")[: height - 2, : width - 2]
            top, left = (np.subtract(place.shape, text.shape) * corner).astype(int)
            place[top : top + len(text), left : left + text.shape[1]] = text
    return sheet


@cache
def _caption(text: str) -> np.ndarray:
    return np.pad(lettering(text, smooth=False).clip(max=_GREYS - 1), ((0, 1), (2, 2)))


def _key(labels: LabelSet, view: UsualView, width: int) -> np.ndarray:
    """Name each structure in its colour, and say if sides are unknown, on as many lines as the width needs."""
    words = [(_caption(one.title) > 0) * np.uint8(_GREYS - 1 + one.value) for one in labels.in_table_order()]
    lines = [words[0][:, :0]]
    for word in [*words, *([] if all(view.sides) else [_caption("? = side unknown")])]:
        spaced = np.pad(word, ((0, 0), (0, _WORD_GAP_PX)))[:, :width]
        fits = lines[-1].shape[1] + spaced.shape[1] <= width
        lines[-1:] = [np.hstack([lines[-1], spaced])] if fits else [lines[-1], spaced]
    return np.vstack([np.pad(line, ((1, 0), (0, width - line.shape[1]))) for line in lines])


def _save(path: Path, frames: Sequence[np.ndarray], labels: LabelSet, view: UsualView) -> None:
    key = _key(labels, view, frames[0].shape[1])
    first, *others = pictures = [Image.fromarray(np.vstack([frame, key])) for frame in frames]
    for picture in pictures:
        picture.putpalette([*_GREY_PALETTE, *(part for structure in labels for part in structure.colour)])
    with atomic(path) as partial:
        if path.suffix == ".gif":
            interval_ms = max(_BEAT_MS // len(frames), 20)
            first.save(
                partial, "GIF", save_all=True, append_images=others, duration=interval_ms, loop=0, optimize=False
            )
        else:
            first.save(partial, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
