"""Papillary mass against its known value: ``python -m tests.benchmarks.papillary``."""

import itertools
import logging
import tempfile
from pathlib import Path

import numpy as np

from custom_components.cli.main import run
from tests.support.files import save_nifti
from tests.support.papillary import PapillaryPhantom
from tests.support.running import Result

GRIDS = (((1.2, 1.2, 8), (170, 170, 13)), ((1.5, 1.7, 10), (141, 122, 10)), ((2, 2, 10), (106, 104, 10)))


def main():
    """Print the errors with the true masks, through ``measure``, and with the network's, through ``segment``."""
    with tempfile.TemporaryDirectory() as name:
        folder, true_g = Path(name), {}
        for seed, ((mm, shape), width, touches) in enumerate(itertools.product(GRIDS, (0.17, 0.23, 0.3), (0, 1))):
            offset = 1 - width if touches else 0.55
            phantom = PapillaryPhantom(shape=shape, spacing_mm=mm, width=width, offset=offset, scale=0.99, seed=seed)
            true_g[f"heart{seed:02}"] = 1.05 * phantom.muscle_ml()
            for part, voxels in (("images", phantom.image()), ("masks", phantom.mask())):
                save_nifti(folder / part / f"heart{seed:02}.nii.gz", voxels, phantom.world_from_voxel)
        run(["measure", f"{name}/masks", f"{name}/measure", "--images", f"{name}/images"])
        run(["segment", f"{name}/images", f"{name}/segment"])
        print(f"{len(true_g)} hearts with {min(true_g.values()):.1f} to {max(true_g.values()):.1f} g")
        for command in ("measure", "segment"):
            rows = Result(folder / command).rows
            errors = np.array([100 * float(rows[case]["lv_papillary_g"]) / g - 100 for case, g in true_g.items()])
            print(f"{command}: mean error {np.abs(errors).mean():.1f}%, each {errors.round().astype(int).tolist()}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
