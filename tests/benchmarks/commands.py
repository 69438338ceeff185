"""Each command's time on few and on many patients, after the imports: ``python -m tests.benchmarks.commands ACDC``."""

import contextlib
import io
import logging
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import fire

from custom_components import analyse
from custom_components.cli.main import run


def jobs(data, out):
    words = {
        "segment": ("segment", data, out / "masks"),
        "segment, again": ("segment", data, out / "masks"),
        "evaluate": ("evaluate", data, out / "evaluation"),
        "measure": ("measure", out / "masks", out / "measures", "--images", data),
        "score": ("score", out / "masks", data, out / "scores"),
        "report": ("report", out / "masks", out / "report"),
    }
    return {name: partial(run, list(map(str, own))) for name, own in words.items()} | {"analyse": lambda: analyse(data)}


def seconds(job):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.perf_counter()
        job()
        return time.perf_counter() - start


def main(acdc, counts=(1, 10, 100)):
    """Print the seconds for each number of patients. A first round, which loads what is loaded late, is not shown."""
    patients, rounds = sorted(Path(acdc).glob("patient*")), []
    for count in (1, *counts):
        with tempfile.TemporaryDirectory() as root:
            for patient in patients[:count]:
                shutil.copytree(patient, Path(root, "in", patient.name), ignore=shutil.ignore_patterns("*_4d*"))
            rounds.append({name: seconds(job) for name, job in jobs(Path(root, "in"), Path(root)).items()})
    for name in rounds[0]:
        print(f"{name:15}", *(f"{own[name]:7.2f}" for own in rounds[1:]))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
