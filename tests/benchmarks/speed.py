"""Time and peak memory of the bundles beside their peers: ``make benchmark ACDC=FOLDER CINE=CINE``.

Every measurement is a fresh process, timed after its imports. The contenders take turns, and the median counts.
"""

import contextlib
import io
import logging
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import fire
import numpy as np
import torch
from monai.bundle import create_workflow

import custom_components
from custom_components import Phantom, analyse, bundle_path, find_cases
from custom_components.cli.commands import segment
from custom_components.io.formats.reading import read_scan
from tests.benchmarks.peers import nnunet_pipeline, zoo_pipeline
from tests.support.dicom import classic, save_dicom
from tests.support.files import save_nifti
from tests.support.running import AXIAL, SAX, infer

PEERS = {"zoo": zoo_pipeline, "nnU-Net size": nnunet_pipeline}
ZOO, NNUNET = PEERS
ONE_CORE, IMPORT = "on one core", "import monai"
_REPEATED = ("1 volume", "30 volumes", "300 volumes", "real cine", "whole process")
_SHARED = ("30 volumes", "real cine")
_A_TENTH_OF = {"300 volumes": "30 volumes", "cine, 300 frames": "cine"}


def inference(contender, source, out, **settings):
    if contender == ONE_CORE:
        contender = SAX
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        torch.set_num_threads(1)
    if contender in PEERS:
        PEERS[contender](sorted(source.iterdir()), out)
    elif error := infer(source, out, bundle=contender, **settings).error:
        raise RuntimeError(error)


def _evaluation(bundle, source, out):
    if error := infer(source, out, "evaluate", bundle=bundle, test_sets={"source": {}}).error:
        raise RuntimeError(error)


def _command(_, source, out):
    segment(source, out)


def _analyse(_, source, out):
    analyse(source)


def _python_call(name, source, out):
    root = bundle_path(name)
    bundle = create_workflow(config_file=f"{root}/configs/inference.json", workflow_type="infer", bundle_root=root)
    data = bundle.preprocessing({"image": next(source.iterdir())})
    bundle.postprocessing({**data, "pred": bundle.inferer(data["image"][None], bundle.network_def)[0]})


def _whole_process(contender, source, out):
    words = ["-c", IMPORT] if contender == IMPORT else ["-m", "custom_components", "segment", source, out]
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def measure(job, contender, source, settings):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    quiet = io.StringIO()
    for name in custom_components.__all__:  # the package imports its parts when they are first used
        getattr(custom_components, name)
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(quiet), contextlib.redirect_stdout(quiet):
        start = time.perf_counter()
        seconds = job(contender, source, Path(out), **settings) or time.perf_counter() - start
    who = resource.RUSAGE_CHILDREN if job is _whole_process else resource.RUSAGE_SELF
    return seconds, resource.getrusage(who).ru_maxrss / 1024


def _volumes(folder, files, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"case{number}.nii.gz").symlink_to(files[number % len(files)])
    return folder


def _cine(folder, image, affine):
    """Write a cine as 4D NIfTI, as DICOM and, for the zoo's pipeline, as a 3D file a frame."""
    save_nifti(folder / "nifti" / "cine.nii.gz", image, affine)
    save_dicom(folder / "dicom", classic(image, affine))
    for frame in range(image.shape[3]):
        save_nifti(folder / "frames" / f"frame{frame}.nii.gz", image[..., frame], affine)
    return folder


def _real_cine(folder, source):
    """Repeat frames of the first cine in a folder until there are 30."""
    scan = read_scan(find_cases(source).cases[0].image)
    return _cine(folder, scan.voxels[..., np.arange(30) * scan.voxels.shape[3] // 30], scan.world_from_voxel)


def _ten_beats(folder, phantom):
    save_nifti(folder / "cine.nii.gz", np.tile(phantom.image(), 10), phantom.world_from_voxel)
    return folder


def _prepare(root, acdc, study):
    """Give each row's job, its contenders' inputs, and its settings."""
    files = [case.image for case in find_cases(acdc).cases if "_frame" in case.name]
    spread = [files[index] for index in np.linspace(0, len(files) - 1, 30).astype(int)]
    one, thirty = _volumes(root / "1", spread, 1), _volumes(root / "30", spread, 30)
    beat = Phantom(shape=(256, 216, 12), spacing_mm=(1.5, 1.5, 8), frames=30)
    cine, real = _cine(root / "cine", beat.image(), beat.world_from_voxel), _real_cine(root / "real", study)
    axials = {frames: Phantom(frames=frames).axial() for frames in (1, 20)}
    stack, axial = (_cine(root / f"ax{n}", own.image(), own.world_from_voxel) / "nifti" for n, own in axials.items())
    single, both = {SAX: one, "bayeseg": one, AXIAL: stack}, (SAX, "bayeseg")
    fine = _ten_beats(root / "fine", Phantom(shape=(512, 512, 20), spacing_mm=(0.7, 0.7, 5), frames=3))
    return {
        "1 volume": (inference, {ZOO: one, **single}, {}),
        "30 volumes": (inference, dict.fromkeys((ZOO, NNUNET, *both), thirty), {}),
        "real cine": (inference, {ZOO: real / "frames", **dict.fromkeys(both, real / "nifti")}, {}),
        "cine": (inference, {**dict.fromkeys(both, cine / "nifti"), AXIAL: axial}, {}),
        "300 volumes": (inference, dict.fromkeys((ZOO, SAX, ONE_CORE), _volumes(root / "300", spread, 300)), {}),
        "cine, 300 frames": (inference, {SAX: _ten_beats(root / "long", beat)}, {}),
        "512 x 512 x 20 x 30": (inference, dict.fromkeys(both, fine), {}),
        "the same with maps": (inference, {"bayeseg": fine}, {"write_maps": True}),
        "real cine, DICOM": (inference, dict.fromkeys(both, real / "dicom"), {}),
        "segment": (_command, {"1 volume": one, "30 volumes": thirty, "real cine": real / "dicom", "axial": axial}, {}),
        "analyse": (_analyse, {"1 volume": one, "30 volumes": thirty, "real cine": real / "dicom", "axial": axial}, {}),
        "Python call": (_python_call, single, {}),
        "whole process": (_whole_process, dict.fromkeys((IMPORT, SAX), study), {}),
        "evaluation": (_evaluation, dict.fromkeys(both, Path(acdc)), {}),
    }


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _beside_a_busy_process(name, job, source):
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        alone = in_fresh_process(measure, job, SAX, source, {})[0]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside = in_fresh_process(measure, job, SAX, source, {})[0]
        finally:
            busy.kill()
    print(f"{name:20} beside a busy process {beside:6.2f} s, {beside / alone:.2f} x one thread alone", flush=True)


def main(acdc, cine, repeats=5, rows=None, contenders=None, precision="auto"):
    """Print a row for each job and contender.

    Args:
        cine: a real short-axis cine, as a folder of DICOM.
        rows, contenders: only those of these names. The row ``busy`` is the shared machine.
        precision: the bundles' setting, in the jobs that segment files.
    """
    seconds = {}
    with tempfile.TemporaryDirectory() as root:
        jobs = in_fresh_process(_prepare, Path(root), acdc, cine)
        for name in (name for name in jobs if name in (rows or jobs)):
            job, sources, settings = jobs[name]
            settings = settings | ({"precision": precision} if job is inference else {})
            results = {who: [] for who in sources if who in (contenders or sources)}
            for turn in range(repeats if name in _REPEATED else 1):
                for who in (who for who in results if who != NNUNET or not turn):
                    results[who].append(in_fresh_process(measure, job, who, sources[who], settings))
            seconds |= {(name, who): statistics.median(taken for taken, _ in results[who]) for who in results}
            for who, measured in results.items():
                line = f"{name:20} {who:17} {seconds[name, who]:6.2f} s {max(peak for _, peak in measured):5.0f} MB"
                print(line, ", ".join(_ratios(seconds, name, who) if who in (SAX, "bayeseg") else ()), flush=True)
        for name in _SHARED if "busy" in (rows or ["busy"]) else ():
            _beside_a_busy_process(name, jobs[name][0], jobs[name][1][SAX])


def _ratios(seconds, name, who):
    own = seconds[name, who]
    yield from (f"{seconds[name, peer] / own:.1f} x {peer}" for peer in (*PEERS, ONE_CORE) if (name, peer) in seconds)
    if (_A_TENTH_OF.get(name), who) in seconds:
        yield f"{own / seconds[_A_TENTH_OF[name], who]:.1f} x the time of a tenth"
    if who != SAX and (name, SAX) in seconds:
        yield f"{own / seconds[name, SAX]:.1f} x the time of {SAX}"


if __name__ == "__main__":
    fire.Fire(main)
