"""Phases and smoothness on real cines: ``python -m tests.benchmarks.beats FOLDER``.

FOLDER holds cines and ``cases.csv``, with the columns ``image``, ``split``, ``ed_frame`` and ``es_frame``.
"""

import csv
import logging
import tempfile
from pathlib import Path

import fire
import numpy as np

from tests.support.running import infer


def largest_bend_pct(result, case, frames=np.s_[:]):
    """Give how far any frame's LV volume lies from the mean of its neighbours', as a share of the largest."""
    lv_ml = np.array([float(row["lv_ml"]) for row in result.table(f"{case}/{case}_volumes.csv")])
    return 100 * np.abs(lv_ml - (np.roll(lv_ml, 1) + np.roll(lv_ml, -1)) / 2)[frames].max() / lv_ml.max()


def main(folder, **settings):
    """Print, for each split, the mean distance to the experts' frames and the largest bends."""
    listed = list(csv.DictReader(Path(folder, "cases.csv").read_text().splitlines()))
    with tempfile.TemporaryDirectory() as out:
        result = infer(folder, Path(out), **settings)
        rows = result.rows
        for split in sorted({one["split"] for one in listed}):
            cases = {one["image"].split(".")[0]: one for one in listed if one["split"] == split}
            apart = [
                [
                    min((step := abs(int(row[key]) - int(one[key]))), int(row["frames"]) - step)
                    for key in ("ed_frame", "es_frame")
                ]
                for case, one in cases.items()
                if (row := rows[case])["ed_frame"]
            ]
            print(f"{split}: {len(apart)} of {len(cases)} have phases, {np.mean(apart, 0).round(2)} frames off")
            # A prospectively gated cine lacks the end of the beat, so its last frame is no neighbour of its first.
            for name, frames in (("all frames", np.s_[:]), ("between the first and last", np.s_[1:-1])):
                bends = sorted(round(float(largest_bend_pct(result, case, frames)), 1) for case in cases)
                print(f"  largest bends, % of EDV, {name}: median {np.median(bends)}, worst {bends[-3:]}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
