"""Time and peak memory of the bundles beside the zoo's pipeline: ``python -m tests.benchmarks.speed ACDC_FOLDER``.

Every measurement is a fresh process, timed after its imports. The contenders take turns, and the median counts.
"""

import contextlib
import io
import multiprocessing
import resource
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import fire
import numpy as np

from custom_components import Phantom, find_cases
from tests.benchmarks.peers import zoo_pipeline
from tests.support.dicom import classic, save_dicom
from tests.support.files import save_nifti
from tests.support.running import SAX, infer

ZOO = "zoo"


def _measure(contender, source):
    warnings.simplefilter("ignore")
    quiet = io.StringIO()
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(quiet):
        start = time.perf_counter()
        if contender == ZOO:
            zoo_pipeline(sorted(source.iterdir()), out)
        elif error := infer(source, Path(out), bundle=contender).error:
            raise RuntimeError(error)
        return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _volumes(folder, files, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"case{number}.nii.gz").symlink_to(files[number % len(files)])
    return folder


def _cine(folder, phantom):
    """Write a cine as 4D NIfTI, as DICOM and, for the zoo's pipeline, as a 3D file a frame."""
    image, affine = phantom.image(), phantom.world_from_voxel
    save_nifti(folder / "nifti" / "cine.nii.gz", image, affine)
    save_dicom(folder / "dicom", classic(image, affine))
    for frame in range(phantom.frames):
        save_nifti(folder / "frames" / f"frame{frame}.nii.gz", image[..., frame], affine)
    return folder


def _prepare(root, acdc, large):
    files = [case["image"] for case in find_cases(acdc).cases if "_frame" in case["case"]]
    spread = [files[index] for index in np.linspace(0, len(files) - 1, 30).astype(int)]
    one, thirty = _volumes(root / "1", spread, 1), _volumes(root / "30", spread, 30)
    cine = _cine(root / "cine", Phantom(shape=(256, 216, 12), spacing_mm=(1.5, 1.5, 8), frames=30))
    inputs = {
        "1 volume": {ZOO: one, SAX: one, "bayeseg": one},
        "30 volumes": {ZOO: thirty, SAX: thirty, "bayeseg": thirty},
        "cine, NIfTI": {ZOO: cine / "frames", SAX: cine / "nifti", "bayeseg": cine / "nifti"},
        "cine, DICOM": {SAX: cine / "dicom", "bayeseg": cine / "dicom"},
    }
    if large:
        fine = _cine(root / "fine", Phantom(shape=(512, 512, 20), spacing_mm=(0.7, 0.7, 5), frames=50))
        inputs["300 volumes"] = {SAX: _volumes(root / "300", spread, 300)}
        inputs["512 x 512 x 20 x 50"] = {SAX: fine / "nifti", "bayeseg": fine / "nifti"}
    return inputs


def _in_fresh_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main(acdc, repeats=3, large=False):
    """Print a row for each input and contender. ``large`` adds 300 volumes and a very large cine."""
    with tempfile.TemporaryDirectory() as root:
        for name, sources in _in_fresh_process(_prepare, Path(root), acdc, large).items():
            rounds = [
                {who: _in_fresh_process(_measure, who, path) for who, path in sources.items()} for _ in range(repeats)
            ]
            seconds = {who: statistics.median(results[who][0] for results in rounds) for who in sources}
            for who in sources:
                ratio = f"{seconds[ZOO] / seconds[who]:5.1f} x the zoo's speed" if ZOO in seconds and who != ZOO else ""
                peak_mb = max(results[who][1] for results in rounds)
                print(f"{name:20} {who:17} {seconds[who]:6.2f} s {peak_mb:5.0f} MB {ratio}", flush=True)


if __name__ == "__main__":
    fire.Fire(main)
