"""What ``report.html`` loads when it shows a case. Each file is a script, the one thing a page on disk can load."""

import glob
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from custom_components.anatomy.heart import Heart
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.io.files import write_bytes
from custom_components.io.formats.nifti import read_nifti
from custom_components.measures.case import Case
from custom_components.writers.base import File, Writer
from custom_components.writers.long_axes import long_axes
from custom_components.writers.packed_masks import packed_labels, packed_mask
from custom_components.writers.reslice import resliced
from custom_components.writers.sheets import Layer, case_window, image_window, map_window

VIEW, CONTOURS, REFERENCE = "view.js", "contours.js", "contours_reference.js"
RESLICE, LONG_AXES = "sax", "long_axes"
_LEAD = b"document.currentScript.content="


class PageImages(Writer):
    """``view.js``: the image around the heart. ``view_NAME.js``: each map, the long axes, and a reslice.

    They are written once, and stay when the mask changes. A case that lacks them, as one of release 0.2.0 does, gets
    them the next time that its image is at hand.

    Args:
        quality: JPEG's, up to 100.
    """

    needs_image = False

    def __init__(self, quality: int = 88) -> None:
        self.quality = quality

    def __call__(self, case: Case, file: File) -> None:
        path, lead = file(VIEW), f"{case.name}_"
        if case.has_image and not path.exists():
            for suffix, layer in _layers(case, path.with_name(f"{lead}{RESLICE}.nii.gz")):
                _write(file(suffix), layer.embedded(self.quality))
        is_cine = case.frames > 1 and case.view.name == SHORT_AXIS
        if case.input and is_cine and not (other := file(f"view_{LONG_AXES}.js")).exists():
            content = long_axes(case, case.input.long_axes, self.quality)
            if content:
                _write(other, content)
        # Naming a file is what keeps it.
        for other in sorted(path.parent.glob(f"{glob.escape(lead)}view_*.js")):
            file(other.name.removeprefix(lead))


class PageContours(Writer):
    """``contours.js``: the mask and its scar. ``contours_sax.js``: the mask on an axial stack's reslice.

    ``contours_reference.js``: an evaluation's reference, which outlasts a correction.
    """

    needs_image = False

    def __call__(self, case: Case, file: File) -> None:
        _write(file(CONTOURS), packed_mask(case))
        path, scan = file(REFERENCE), case.scan
        if (reslice := path.with_name(f"{case.name}_{RESLICE}.nii.gz")).exists():
            _write(file(f"contours_{RESLICE}.js"), packed_mask(resliced(case, read_nifti(reslice))))
        if case.reference is not None:
            _write(path, packed_labels(Heart.of(scan.voxels, case.reference, scan.world_from_voxel, None, case.labels)))


def read_page_data(path: Path) -> Any:
    """Read one of these files as data, without running it."""
    return json.loads(path.read_bytes().removeprefix(_LEAD))


def _layers(case: Case, reslice: Path) -> Iterator[tuple[str, Layer]]:
    """The image comes last, since its file says that all are written."""
    scan, heart = case.scan, case.heart
    image = Layer.of(scan.voxels, scan.world_from_voxel, case_window(case), heart.box)
    for name, patches in case.prediction.maps.items() if case.prediction else ():
        voxels = np.asarray(patches.on(heart.world_from_voxel, heart.mask.shape))
        in_file_order = voxels[:, :, :: -1 if heart.file_slices[0] else 1]
        yield f"view_{name}.js", replace(image, voxels=in_file_order, window=map_window(voxels))
    if reslice.exists():
        other = read_nifti(reslice)
        yield (
            f"view_{RESLICE}.js",
            Layer.of(other.voxels, other.world_from_voxel, image_window(heart.image, heart.mask)),
        )
    yield VIEW, image


def _write(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, _LEAD + json.dumps(content, separators=(",", ":")).encode())
