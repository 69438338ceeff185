"""Telling a mask from a scan by its values. A scan shows its noise at once, so little of it is read."""

import bz2
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from isal import isal_zlib

from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import data_offset
from custom_components.io.formats.reading import data_files, read_scan

MOST_LABELS = 24
_FEWEST_VOXELS_A_LABEL = 20
_BLOCK_BYTES, _FIRST_BYTES, _HEADER_BYTES = 2**12, 2**20, 2**16
# The labels of any type, up to eight bytes wide, are made of fewer different bytes than this.
_NOISY_BYTES, _WIDEST_BYTES = 40, 8
# A label changes only at its contour.
_NOISY_SHARE = 0.08
_TEXT_HEADER_ENDS = {".nrrd": rb"\r?\n\r?\n", ".mha": rb"ElementDataFile *= *\w+\r?\n"}
_STREAMS = (".nii", ".gz", ".bz2", ".mgh", ".mgz", *_TEXT_HEADER_ENDS)
_DETACHED = (".nhdr", ".mhd", ".hdr")
_GZIP_OR_ZLIB = 32 + 15


def holds_labels(path: Path, *, named_so: bool) -> bool:
    """Tell whether a file holds a few values only.

    Args:
        named_so: its name is a label's. That decides unless the file starts with a scan's noise, so that a label that
            is blank, damaged or smoothed is passed over too, and a long one is not read.
    """
    if path.suffix.lower() not in (*_STREAMS, *_DETACHED):
        return named_so
    try:
        if any(map(_is_noisy, _first_blocks(path))):
            return False
    except Exception:  # the unpackers raise many kinds; a damaged scan becomes a case, whose row says what is wrong
        return named_so
    if named_so:
        return True
    with suppress(InputError, MemoryError):
        return _has_few_values(read_scan(path).voxels)
    return False


def _is_noisy(block: bytes) -> bool:
    data = np.frombuffer(block, np.uint8)
    changes = np.count_nonzero(data[_WIDEST_BYTES:] != data[:-_WIDEST_BYTES])
    return bool(changes > _NOISY_SHARE * _BLOCK_BYTES and np.count_nonzero(np.bincount(data)) > _NOISY_BYTES)


def _has_few_values(voxels: np.ndarray) -> bool:
    values: set[float] = set()
    for frame in voxels.T:
        flat = np.nan_to_num(frame.ravel())
        values.update(np.unique(flat[1:][flat[1:] != flat[:-1]])[: MOST_LABELS + 1].tolist(), flat[:1].tolist())
        if len(values) > MOST_LABELS:
            return False
    return 1 < len(values) <= voxels.size / _FEWEST_VOXELS_A_LABEL


def _first_blocks(path: Path) -> Iterator[bytes]:
    """Give the first of a file's voxels as they are stored, but unpacked."""
    suffix = path.suffix.lower()
    with (data_files(path)[0] if suffix in _DETACHED else path).open("rb") as file:
        if suffix in _TEXT_HEADER_ENDS:
            file.seek(next(re.finditer(_TEXT_HEADER_ENDS[suffix], file.read(_HEADER_BYTES))).end())
        seen = skipped = 0
        for block in _unpacked(file):
            skipped = skipped if seen else min(data_offset(block), _FIRST_BYTES)  # NIfTI can hold pages of text
            yield block[max(skipped - seen, 0) :]
            seen += len(block)
            if seen > skipped + _FIRST_BYTES:
                return


def _unpacked(file: io.BufferedReader) -> Iterator[bytes]:
    start = file.peek(3)[:3]
    if start == b"BZh":
        with bz2.open(file) as stream:
            yield from iter(lambda: stream.read(_BLOCK_BYTES), b"")
    elif start[:2] in (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda"):
        unpacker = isal_zlib.decompressobj(_GZIP_OR_ZLIB)
        while not unpacker.eof and (packed := unpacker.unconsumed_tail or file.read(_BLOCK_BYTES)):
            yield unpacker.decompress(packed, _BLOCK_BYTES)
    else:
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
