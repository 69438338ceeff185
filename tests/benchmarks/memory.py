"""Peak memory on inputs at the size limits: ``python -m tests.benchmarks.memory``. It needs 5 GB of disk."""

import tempfile
from pathlib import Path

import fire
import numpy as np
from scipy import ndimage

from custom_components import Phantom
from tests.benchmarks.speed import in_fresh_process, inference, measure
from tests.support.files import save_nifti
from tests.support.running import AXIAL, SAX

# Shape and spacing (mm). The heart fills most of the field in all but the last, which is the widest allowed.
INPUTS = {
    "cube": ((512, 512, 512, 2), (0.35, 0.35, 0.35)),
    "wide": ((4096, 4096, 8, 2), (0.04, 0.04, 12)),
    "long": ((200, 200, 13, 500), (0.8, 0.8, 8)),
    "metre": ((660, 660, 300, 2), (1.5, 1.5, 3.3)),
}
RUNS = {SAX: {}, "bayeseg": {"write_maps": True}, AXIAL: {}}


def _save(folder, shape, spacing_mm):
    """Save a phantom in float64, the widest real type, twice, so that two workers have one each."""
    coarse = np.minimum(shape[:3], (100, 100, 50))
    zoom = shape[:3] / coarse
    phantom = Phantom(shape=tuple(coarse), spacing_mm=tuple(spacing_mm * zoom), frames=2)
    frames = [ndimage.zoom(frame.T, zoom, float, order=0).T for frame in phantom.image().T]
    image = np.stack(frames * (shape[3] // 2)).T
    first = save_nifti(folder / "a.nii", image, phantom.world_from_voxel / [*zoom, 1])
    image[0, 0, 0] += 1
    save_nifti(first.with_name("b.nii"), image, phantom.world_from_voxel / [*zoom, 1])


def main(inputs=tuple(INPUTS), bundles=tuple(RUNS)):
    """Print the peak of each bundle on each input."""
    for name in inputs:
        with tempfile.TemporaryDirectory() as folder:
            in_fresh_process(_save, Path(folder), *INPUTS[name])
            for bundle in bundles:
                _, peak_mb = in_fresh_process(measure, inference, bundle, Path(folder), RUNS[bundle])
                print(f"{name:6} {bundle:18} {peak_mb:6.0f} MB", flush=True)


if __name__ == "__main__":
    fire.Fire(main)
