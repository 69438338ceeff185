"""How often impossible stacks are flagged: ``python -m tests.benchmarks.flags ACDC_FOLDER``.

Each of ACDC's validation pairs is damaged in each way. A pair counts as flagged if either of its rows is not ``ok``.
"""

import logging
import tempfile
from collections import Counter
from pathlib import Path

import fire
import numpy as np

from custom_components import find_labelled_cases, select_split
from custom_components.common.grouping import group_by
from custom_components.io.formats.reading import read_scan
from tests.support.files import save_nifti
from tests.support.running import SAX, infer


def _middle_twice(depth):
    return np.insert(np.arange(depth), depth // 2, depth // 2)


# The slices to keep of a stack, which in ACDC starts at the base, and the factor on their spacing.
DAMAGES = {
    "whole": (np.arange, 1),
    "two basal slices missing": (lambda depth: np.arange(2, depth), 1),
    "three basal slices missing": (lambda depth: np.arange(3, depth), 1),
    "every slice twice": (lambda depth: np.arange(depth).repeat(2), 1),
    "one slice twice": (_middle_twice, 1),
    "spacing doubled": (np.arange, 2),
    "spacing halved": (np.arange, 0.5),
    "two patients": (np.arange, 1),
}


def main(acdc, split="validation", bundle=SAX, overlay=(), reasons=False, **settings):
    """Print the pairs flagged for each damage and, with ``reasons``, how the messages start."""
    cases = select_split(find_labelled_cases(acdc), split)
    pairs = [[read_scan(case["image"]) for case in pair] for pair in group_by(cases, lambda case: case["patient"])]
    for name, (kept, factor) in DAMAGES.items():
        with tempfile.TemporaryDirectory() as folder:
            for number, (ed, es) in enumerate(pairs):
                for phase, scan in (("ED", ed), ("ES", pairs[number - 1][1] if name == "two patients" else es)):
                    voxels = scan.voxels[:, :, kept(scan.voxels.shape[2])]
                    affine = scan.world_from_voxel @ np.diag([1, 1, factor, 1])
                    save_nifti(Path(folder, "in", f"p{number}_{phase}.nii"), voxels, affine)
            rows = infer(Path(folder, "in"), Path(folder, "out"), *overlay, bundle=bundle, **settings).table()
        print(f"{name:27} {len({row['pair'] for row in rows if row['status'] != 'ok'})} of {len(pairs)}", flush=True)
        if reasons:
            print(Counter(sentence[:34] for row in rows for sentence in row["message"].split(". ")).most_common(12))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
