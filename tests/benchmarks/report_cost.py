"""What the paper's tables and measures add to ``segment``: ``python -m tests.benchmarks.report_cost IMAGES``.

Each part's CPU time is taken within one run, since two runs differ by more than these parts cost.
"""

import logging
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import fire

from tests.support.command import segment

PARTS = (
    "measures.papillary.muscle_in_cavity",
    "measures.case.find_rv_phases",
    "pipeline.rows.mark_ranges",
    "pipeline.cohort.write_table1",
    "pipeline.cohort.write_methods",
)


def timed(part, seconds):
    function = resolve_name(f"custom_components.{part}")

    def call(*args, **kwargs):
        start = time.thread_time()
        found = function(*args, **kwargs)
        seconds[part] += time.thread_time() - start
        return found

    return mock.patch(f"custom_components.{part}", call)


def main(images):
    """Print each part's share of the run's CPU time, without the imports."""
    seconds = Counter()
    with tempfile.TemporaryDirectory() as out, ExitStack() as patches:
        for part in PARTS:
            patches.enter_context(timed(part, seconds))
        start = time.process_time()
        cases = len(segment(images, Path(out)).rows)
        whole = time.process_time() - start
    print(f"{cases} cases in {whole:.1f} s of CPU, of which these are {seconds.total() / whole:.1%}:")
    for part, own in seconds.most_common():
        print(f"  {part}: {own / whole:.2%}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
