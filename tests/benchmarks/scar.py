"""Scar, cross-validated through the command: ``python -m tests.benchmarks.scar EMIDEC OUT WEIGHTS_0 WEIGHTS_1 ...``.

Patients are dealt into folds as training deals them, and each fold is segmented with the weights that held it out.
The labels are 2 healthy wall, 3 LV, 4 infarct and 5 no-reflow.
"""

import logging
from pathlib import Path

import fire
import numpy as np

from custom_components import find_labelled_cases, select_split
from custom_components.geometry.grids import dice
from custom_components.io.csv_files import csv_bytes
from custom_components.io.formats.reading import read_scan
from tests.support.command import segment
from tests.support.walls import transmurality_errors

METHODS = ("scar_pct", "scar_fwhm_pct", "scar_5sd_pct")


def scores_of(result, case):
    """Compare one case's files and row with the experts' labels."""
    name, truth = case["case"], read_scan(case["label"]).voxels[..., 0]
    row, mask, wall = result.rows[name], result.mask(name), np.isin(truth, (2, 4, 5))
    true_pct = 100 * np.sum(truth > 3) / wall.sum()
    return {
        "patient": case["patient"],
        "true_pct": true_pct,
        "ok": row["status"] == "ok",
        "lv": dice(mask == 3, truth == 3),
        "wall": dice(mask == 2, wall),
        "scar": dice(result.image("scar.nii.gz", name) > 0, truth > 3) if true_pct else np.nan,
        **{key: float(row.get(key) or np.nan) - true_pct for key in METHODS},
    }


def figures(scores):
    """Give the figures of some patients, by title."""
    column = {key: np.array([one[key] for one in scores]) for key in scores[0]}
    ill, ok, error = column["true_pct"] > 0, column["ok"], column["scar_pct"]
    found = {"Patients": len(scores), "Dice, LV": column["lv"].mean(), "Dice, wall": column["wall"].mean()}
    found["Dice, scar"] = column["scar"][ill].mean() if ill.any() else None
    for key in METHODS:
        found |= {f"{key}: error": np.abs(column[key]).mean(), f"{key}: bias": column[key].mean()}
    return found | {
        "scar_pct: SD of the error": error.std(ddof=1),
        "Infarcts missed": np.sum(ill & (error + column["true_pct"] < 1e-6)),
        "Healthy with any scar": np.sum(~ill & (error > 0)),
        "Healthy over 1% and ok": np.sum(~ill & (error > 1) & ok),
        "Errors over 10 points": np.sum(np.abs(error) > 10),
        "Errors over 10 points and ok": np.sum((np.abs(error) > 10) & ok),
        "Flagged": np.sum(~ok),
    }


def show(groups):
    """Print a column for each group of patients."""
    columns = {name: figures(scores) for name, scores in groups.items() if scores}
    print(f"{'':30}" + "".join(f"{name:>16}" for name in columns))
    for title in next(iter(columns.values())):
        cells = (own[title] for own in columns.values())
        print(f"{title:30}" + "".join(f"{x:16.3f}" if isinstance(x, float) else f"{x!s:>16}" for x in cells))


def main(emidec, out, *weights, folds=3, **settings):
    """Print the figures, and apart those of fold 2, on which no setting was chosen."""
    scores = []
    for fold, file in enumerate(weights):
        held_out = select_split(find_labelled_cases(emidec, folds=folds, fold=fold), "validation")
        manifest = Path(out, f"fold{fold}.csv")
        manifest.parent.mkdir(parents=True, exist_ok=True)
        manifest.write_bytes(csv_bytes([{"case": one["case"], "kind": "lge"} for one in held_out], ["case", "kind"]))
        own = {"manifest": manifest, "refresh": "true", "lge_scar.weights": file, **settings}
        result = segment(emidec, Path(out, f"fold{fold}"), *(w for key in own for w in (f"--{key}", own[key])))
        scores += [scores_of(result, case) | {"fold": fold} for case in held_out]
    Path(out, "scores.csv").write_bytes(csv_bytes(scores, list(scores[0])))
    for title, own in (("All folds", scores), ("Fold 2", [one for one in scores if one["fold"] == 2])):
        ill, well = ([one for one in own if (one["true_pct"] > 0) == wanted] for wanted in (True, False))
        if own:
            show({title: own, "Infarct": ill, "Healthy": well})
    print("Transmurality on known walls, largest error:", max(transmurality_errors(segment, Path(out, "walls"), 16)))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
