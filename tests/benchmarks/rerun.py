"""Time a large cohort, and then the same command again: ``python -m tests.benchmarks.rerun ACDC_FOLDER``."""

import logging
import tempfile
import time
from pathlib import Path

import fire

from custom_components import find_cases
from tests.support.running import infer


def main(acdc, cases=2000):
    """Print the seconds of both runs. The cases are links to ACDC's volumes."""
    files = [case.image for case in find_cases(acdc).cases]
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "in")).mkdir()
        for number in range(cases):
            (source / f"case{number}.nii.gz").symlink_to(files[number % len(files)])
        for name in ("first run", "second run"):
            start = time.perf_counter()
            result = infer(source, Path(folder, "out"))
            print(f"{name}: {time.perf_counter() - start:.1f} s for {len(result.table())} rows", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
