"""The BayeSeg paper's experiment on public data: ``python -m tests.benchmarks.bayeseg_experiment DATA OUT``.

DATA holds ``acdc`` and ``emidec``. Each model learns the LV and the wall from EMIDEC's late enhancement, from scratch,
and its last weights are scored on the held-out patients of both. As in the paper, slices are z-scored, and are only
flipped and rotated. Runs resume, and are kept.
"""

import json
import logging
from pathlib import Path

import fire

from tests.support.running import infer, run

CODINGS = {"emidec": {"2": 1, "3": 2, "4": 1, "5": 1}, "acdc": {"1": 0, "2": 1, "3": 2}}
NETWORK = {"num_classes": 3, "class_names": ["myo", "lv"], "label_net#neighbours": False}
STEPS_IN_AN_EPOCH = 39
TRAINING = {
    "batch_size": 8,
    "crop_size": 96,
    "crops#jitter_mm": 10,
    "crops#zoom": [1, 1],
    "crops#stretch": 1,
    "crops#elastic_mm": 0,
    "intensity_augmentation": [],
    "consistency_weight": 0,
}
PUBLISHED = {"network_def#z_score": True, "network_def#contour_adds_image": True}
# Each model's overlays, its settings in training, and those that inference needs too.
MODELS = {
    "unet": (["unet"], {}, {"plain_unet": "$torch.nn.Sequential(torch.nn.InstanceNorm2d(1), @label_net)"}),
    "lambda0": ([], {"variational_weight": 0}, PUBLISHED),
    "bayeseg": ([], {}, PUBLISHED),
}


def cohort(data, name):
    listed = {"data_list": str(Path(data, name, "cases.csv"))} if name == "emidec" else {}
    return {"dataset_dir": str(Path(data, name)), "label_coding": CODINGS[name], **listed}


def score(data, folder, model, seed, steps):
    overlays, own, both = MODELS[model]
    epochs = -(-steps // STEPS_IN_AN_EPOCH)
    training = TRAINING | own | {"epochs": epochs, "val_interval": epochs, "seed": seed}
    cohorts = {"emidec": cohort(data, "emidec")}
    if error := run("bayeseg", "train", *overlays, cohorts=cohorts, output_dir=folder, **NETWORK, **training, **both):
        raise RuntimeError(error)
    settings = {"weights": folder / "model_final.pt", "test_sets": {name: cohort(data, name) for name in CODINGS}}
    settings["mirrors"] = 0
    result = infer(data, folder / "evaluation", "evaluate", *overlays, bundle="bayeseg", **NETWORK, **settings, **both)
    summary = json.loads((result.folder / "summary.json").read_text())
    return [" / ".join(f"{summary[name][key]['dice']:.3f}" for key in ("lv", "myo")) for name in CODINGS]


def main(data, out, steps=6000, seeds=(0, 1), models=tuple(MODELS)):
    """Print a row for each seed and model: Dice of LV / wall on EMIDEC, and on ACDC."""
    for seed in seeds:
        for model in models:
            row = Path(out, f"{model}_{seed}", "row.txt")
            if not row.exists():
                row.write_text(f"| {model} | {seed} | {' | '.join(score(data, row.parent, model, seed, steps))} |")
            print(row.read_text(), flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
