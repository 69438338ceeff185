"""The axial bundle's cross-validation and ablation: ``python -m tests.benchmarks.axial AXIAL_FOLDER OUT``.

The folder holds ``planes.csv`` and, for each heart, ``ax``, ``ax_label``, ``sax`` and ``volume`` NIfTI files. Each row
pools the complete hearts of four folds, each scored on its last weights. Finished runs are kept.
"""

import csv
import logging
from pathlib import Path

import fire
import nibabel as nib
import numpy as np
import torch
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from custom_components import find_pairs, select_split
from custom_components.geometry.volume import Grid, Volume
from custom_components.transforms.paired_plane import paired_long_axis
from tests.support.files import save_nifti
from tests.support.running import AXIAL, SAX, infer, run

FOLDS = range(4)
TURNS_DEG = {"turned20": 20, "turned40": 40, "again40": 40}
PLAIN = {"tilts": 0, "fit_weight": 0}
SHORT = {"epochs": 5, "pose_weight": 0}
RUNS = {
    "forward": SHORT | {"cycle": False, "focus_weight": 0, "in_plane": False},
    "cycle": SHORT | {"focus_weight": 0, "in_plane": False},
    "cycle_focus": SHORT | {"in_plane": False},
    "cycle_focus_in_plane": SHORT,
    "with_pose": {"epochs": SHORT["epochs"]},
    "default": {},
}
# Each row's training run, and its settings at inference.
ROWS = {
    "default": ("default", {}),
    "default_one_reslice": ("default", PLAIN),
    "average_rotation": ("default", PLAIN | {"long_axis": "average"}),
    "true_plane": ("default", PLAIN | {"long_axis": "paired"}),
    "direct": (None, {}),
    **{name: (name, PLAIN) for name in RUNS if name != "default"},
}


def save_turned(axial, planes, folder, turn_deg, seed):
    """Turn each heart about a random axis, and cut a new axial stack from its 3D volume."""
    random = np.random.default_rng(seed)
    for plane in planes:
        files = {name: nib.load(axial / plane["case"] / f"{name}.nii.gz") for name in ("volume", "ax_label", "sax")}
        centre_mm, axis = np.array([float(plane[f"centre_{side}"]) for side in "ras"]), random.normal(size=3)
        rotation = Rotation.from_rotvec(axis / np.linalg.norm(axis) * turn_deg, degrees=True).as_matrix()
        turn = from_matvec(rotation, centre_mm - rotation @ centre_mm)
        middle = torch.tensor(from_matvec(np.eye(3), centre_mm + random.uniform(-25, 25, 3))).float()
        thin, thick = (Grid.centred((200, 200, 40 * parts), (1.3, 1.3, 6.25 / parts), middle) for parts in (3, 1))
        image, label = (torch.tensor(files[name].get_fdata()).float()[None] for name in ("volume", "ax_label"))
        slabs = Volume.of(image, torch.tensor(turn @ files["volume"].affine)).on(thin)[0].unflatten(2, (40, 3)).mean(3)
        classes = (label == torch.arange(1, 4).view(3, 1, 1, 1)).float()
        shares = Volume.of(classes, torch.tensor(turn @ files["ax_label"].affine)).on(thick)
        labels = ((shares.max(0).indices + 1) * (shares.sum(0) > 0.5)).byte()
        for name, voxels in (("ax", slabs), ("ax_label", labels)):
            save_nifti(folder / plane["case"] / f"{name}.nii", voxels.numpy(), thick.world_from_voxel.numpy())
        save_nifti(folder / plane["case"] / "sax.nii", np.asarray(files["sax"].dataobj), turn @ files["sax"].affine)


def score_fold(axial, out, row, fold, sets):
    name, settings = ROWS[row]
    folder = out / "rows" / row / str(fold)
    if name is None:
        return infer(axial, folder, "evaluate", bundle=SAX, folds=len(FOLDS), fold=fold, test_sets=sets)
    trained = out / "runs" / name / str(fold)
    run(AXIAL, "train", dataset_dir=axial, output_dir=trained, fold=fold, **RUNS[name])
    if settings.get("long_axis") == "average":
        axes = [paired_long_axis(pair["sax"]) for pair in select_split(find_pairs(axial, fold=fold), "training")]
        settings = settings | {"long_axis": torch.stack(axes).mean(0).tolist()}
    settings = settings | {"focus_weight": RUNS[name].get("focus_weight", 0.1), "weights": trained / "model_final.pt"}
    return infer(axial, folder, "evaluate", bundle=AXIAL, fold=fold, test_sets=sets, **settings)


def describe(scores):
    dice = [np.mean([float(s["dice"]) for s in scores if s["structure"] == name]) for name in ("lv", "myo", "rv")]
    right = [s for s in scores if s["structure"] == "rv"]
    angle_deg = np.median([float(s["plane_error_deg"] or "nan") for s in right])
    bias_ml = np.mean([float(s["volume_error_ml"]) for s in right])
    return f"{np.round(dice, 3)} mean {np.mean(dice):.3f}, plane {angle_deg:.1f} deg, RV bias {bias_ml:+.0f} ml"


def main(axial, out, rows=tuple(ROWS)):
    """Print Dice (LV, MYO, RV), the median plane error and the RV bias, for the hearts as they lie and turned."""
    axial, out = Path(axial), Path(out)
    planes = list(csv.DictReader((axial / "planes.csv").read_text().splitlines()))
    complete = tuple(plane["case"] for plane in planes if plane["lv_complete"] == "yes")
    for seed, (name, turn_deg) in enumerate(TURNS_DEG.items()):
        if not (out / name).exists():
            save_turned(axial, planes, out / name, turn_deg, seed)
    for row in rows:
        turned = list(TURNS_DEG) if row == "default" else ["turned40"]
        sets = {"upright": {}} | {name: {"dataset_dir": str(out / name)} for name in turned}
        scores = [score for fold in FOLDS for score in score_fold(axial, out, row, fold, sets).table("metrics.csv")]
        for name in sets:
            own = [s for s in scores if s["test_set"] == name and any(case in s["case"] for case in complete)]
            print(f"{row:22} {name:9} {len(own) // 3} hearts: {describe(own)}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
