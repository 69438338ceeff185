"""Phases, the RV's EF and smoothness on real cines: ``python -m tests.benchmarks.beats FOLDER [--output OUT]``.

FOLDER holds cines and ``cases.csv``, with the columns ``image``, ``label``, ``split``, ``ed_frame`` and ``es_frame``.
A label is 4D, and drawn in those two frames. An ``--output`` folder keeps the masks for the next run.
"""

import csv
import logging
import tempfile
from pathlib import Path

import fire
import nibabel as nib
import numpy as np

from tests.support.command import segment

PHASES = ("ed_frame", "es_frame")


def curve_ml(result, case, key):
    return np.array([float(row[key]) for row in result.table(f"{case}/{case}_volumes.csv")])


def largest_bend_pct(lv_ml, frames):
    """Give how far any frame's volume lies from the mean of its neighbours', as a share of the largest."""
    return 100 * np.abs(lv_ml - (np.roll(lv_ml, 1) + np.roll(lv_ml, -1)) / 2)[frames].max() / lv_ml.max()


def ef_pct(volumes, frames):
    """Give the EF at the ``PHASES`` of a table's row."""
    ed, es = (volumes[int(frames[key])] for key in PHASES)
    return 100 * (1 - es / ed)


def print_phases(result, cases):
    rows = result.rows
    steps = np.array([[abs(int(rows[case][key]) - int(one[key])) for key in PHASES] for case, one in cases.items()])
    apart = np.minimum(steps, np.array([[int(rows[case]["frames"])] for case in cases]) - steps)
    print(f"  the LV's ED and ES are {apart.mean(0).round(2)} frames from the experts'")
    # A prospectively gated cine lacks the end of the beat, so its last frame is no neighbour of its first.
    for name, frames in (("all frames", np.s_[:]), ("between the first and last", np.s_[1:-1])):
        bends = np.sort([largest_bend_pct(curve_ml(result, case, "lv_ml"), frames) for case in cases]).round(1)
        print(f"  largest bends, % of EDV, {name}: median {np.median(bends):.1f}, worst {bends[-3:]}")


def print_rv(result, cases, folder):
    """Against the experts' masks the error holds the network's too. Against its own masks, it is the frames' alone."""
    rows, efs = result.rows, []
    for case, one in cases.items():
        rv_ml, drawn = curve_ml(result, case, "rv_ml"), np.asarray(nib.load(Path(folder, one["label"])).dataobj) == 1
        own = float(rows[case]["rv_ef_pct"])
        efs.append([ef_pct(rv_ml, rows[case]), own, ef_pct(drawn.sum(axis=(0, 1, 2)), one), ef_pct(rv_ml, one)])
    at_lv, at_own, experts, at_experts = np.transpose(efs)
    print(f"  the RV has frames of its own in {np.sum(np.abs(at_own - at_lv) > 0.05)}")
    for against, reference in (("the experts' masks", experts), ("the same masks at the experts' frames", at_experts)):
        for frames, found in (("the LV's", at_lv), ("its own", at_own)):
            errors = np.abs(found - reference)
            worst = ", ".join(f"{errors[place]:.1f} ({list(cases)[place]})" for place in np.argsort(-errors)[:2])
            print(f"  RV EF at {frames} frames, against {against}: mean error {errors.mean():.2f}, worst {worst}")


def main(folder, output=None, **settings):
    """Print the figures for each split, and for all."""
    listed = list(csv.DictReader(Path(folder, "cases.csv").read_text().splitlines()))
    with tempfile.TemporaryDirectory() as scratch:
        result = segment(folder, Path(output or scratch), *(f"--{key}={value}" for key, value in settings.items()))
        timed = {case for case, row in result.rows.items() if row["ed_frame"]}
        for split in (*sorted({one["split"] for one in listed}), "all"):
            cases = {one["image"].split(".")[0]: one for one in listed if split in (one["split"], "all")}
            print(f"{split}: {len(timed & cases.keys())} of {len(cases)} have phases")
            cases = {case: one for case, one in cases.items() if case in timed}
            print_phases(result, cases)
            print_rv(result, cases, folder)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
