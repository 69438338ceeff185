"""The two Sunnybrook DICOM studies against their experts' contours: ``python -m tests.benchmarks.sunnybrook FOLDER``.

FOLDER holds ``dicom/STUDY/N.dcm`` and ``contours/STUDY/i-contours/IM-0001-N-icontour-manual.txt``. The studies are
also mirrored, and shuffled, renamed and mixed into one folder, which must change no number.
"""

import logging
import random
import shutil
import tempfile
from pathlib import Path

import fire
import numpy as np
from matplotlib.path import Path as Polygon

from custom_components import find_cases
from custom_components.geometry.grids import dice
from custom_components.io.formats.reading import read_scan
from tests.benchmarks.beats import curve_ml, largest_bend_pct
from tests.support.files import save_nifti
from tests.support.running import infer


def _contours(mask, stack, folder):
    """Give each contoured image's frame, LV and contour. Coordinates count from the corner of the first pixel."""
    places = {int(f.file.stem): (z, t) for z, frames in enumerate(stack.slices) for t, f in enumerate(frames)}
    centres = np.indices(mask.shape[:2]).reshape(2, -1).T + 0.5
    for file in folder.glob("*icontour*"):
        z, frame = places[int(file.name.split("-")[2])]
        yield frame, mask[:, :, z, frame].ravel() == 3, Polygon(np.loadtxt(file)).contains_points(centres)


def _spreads(scan, folder, settings):
    """Give the range of the LV's and the RV's EF over a study's four mirror images."""
    for number, axes in enumerate([(), (0,), (1,), (0, 1)]):
        save_nifti(folder / "in" / f"{number}.nii", np.flip(scan.voxels, axes), scan.world_from_voxel)
    rows = infer(folder / "in", folder / "out", **settings).table()
    return [np.ptp([float(row[key]) for row in rows]).round(1).item() for key in ("lv_ef_pct", "rv_ef_pct")]


def main(folder, **settings):
    """Print each study's Dice, EF and smoothness."""
    root = Path(folder)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        result = infer(root / "dicom", scratch / "out", **settings)
        for case in find_cases(root / "dicom").cases:
            study, row = case.name, result.rows[case.name]
            contours = _contours(result.mask(study), case.image, root / "contours" / study / "i-contours")
            frames, ours, theirs = map(np.array, zip(*contours, strict=True))
            es, ed = sorted(theirs[frames == frame].sum() for frame in set(frames))
            bend_pct = largest_bend_pct(curve_ml(result, study, "lv_ml"), np.s_[:])
            print(
                f"{study}: LV Dice {dice(ours, theirs):.3f} on {len(frames)} images; LV EF {row['lv_ef_pct']} against "
                f"{100 - 100 * es / ed:.1f}; largest bend {bend_pct:.1f}% of EDV; mirrored, the "
                f"EFs span {_spreads(read_scan(case.image), scratch / study, settings)}. {row['message']}"
            )
        files = sorted(root.glob("dicom/*/*"))
        random.Random(0).shuffle(files)
        (scratch / "mixed").mkdir()
        for number, file in enumerate(files):
            shutil.copy(file, scratch / "mixed" / str(number))
        mixed = infer(scratch / "mixed", scratch / "out2", **settings)
        tables = [sorted(list(row.values())[1:] for row in run.table()) for run in (result, mixed)]
        print("Shuffled and mixed:", "the same numbers" if tables[0] == tables[1] else "DIFFERENT NUMBERS")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
