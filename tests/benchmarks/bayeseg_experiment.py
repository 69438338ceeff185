"""The BayeSeg paper's experiment on public data: ``python -m tests.benchmarks.bayeseg_experiment DATA OUT``.

DATA holds ``acdc`` and ``emidec``. Each model learns the LV and the wall from one of them, from scratch and for the
same number of steps, and its last weights are scored on the held-out patients of both. Runs resume, and are kept.
"""

import json
import logging
from pathlib import Path

import fire

from tests.support.running import infer, run

CODINGS = {"emidec": {"2": 1, "3": 2, "4": 1, "5": 1}, "acdc": {"1": 0, "2": 1, "3": 2}}
CLASSES = {"num_classes": 3, "class_names": ["myo", "lv"]}
STEPS_IN_AN_EPOCH = {"emidec": 20, "acdc": 95}
PLAIN = {"contrast_prob": 0, "consistency_weight": 0, "keep_source": False}
AS_PUBLISHED = {"network_def#z_score": True, "network_def#contour_adds_image": True}
# Each model's overlays, its settings in training, and those that inference needs too.
MODELS = {
    "unet": (["unet"], PLAIN, {}),
    "bayeseg": ([], PLAIN, {}),
    "probabilistic_unet": (["probabilistic_unet"], PLAIN, {}),
    "lambda0": ([], PLAIN | {"variational_weight": 0}, {}),
    "unet_seed1": (["unet"], PLAIN | {"seed": 1}, {}),
    "bayeseg_seed1": ([], PLAIN | {"seed": 1}, {}),
    "bayeseg_as_published": ([], PLAIN, AS_PUBLISHED),
    "bayeseg_lambda1000": ([], PLAIN | {"variational_weight": 1000, "contour_variance_weight": 1}, {}),
    "unet_contrast": (["unet"], {}, {}),
    "bayeseg_contrast": ([], {}, {}),
}


def cohort(data, name):
    listed = {"data_list": str(Path(data, name, "cases.csv"))} if name == "emidec" else {}
    return {"dataset_dir": str(Path(data, name)), "label_coding": CODINGS[name], **listed}


def score(data, folder, source, model, steps):
    overlays, training, both = MODELS[model]
    epochs = round(steps / STEPS_IN_AN_EPOCH[source])
    training = training | {"epochs": epochs, "val_interval": epochs, "crop_size": 96, "crops#jitter_mm": 10}
    cohorts = {source: cohort(data, source)}
    if error := run("bayeseg", "train", *overlays, cohorts=cohorts, output_dir=folder, **CLASSES, **training, **both):
        raise RuntimeError(error)
    settings = {"weights": folder / "model_final.pt", "test_sets": {name: cohort(data, name) for name in CODINGS}}
    result = infer(data, folder / "evaluation", "evaluate", *overlays, bundle="bayeseg", **CLASSES, **settings, **both)
    summary = json.loads((result.folder / "summary.json").read_text())
    return [" / ".join(f"{summary[name][key]['dice']:.3f}" for key in ("lv", "myo")) for name in CODINGS]


def main(data, out, steps=950, sources=tuple(CODINGS), models=tuple(MODELS)):
    """Print a row for each source and model: Dice of LV / wall on EMIDEC, and on ACDC."""
    for model in models:
        for source in sources:
            row = Path(out, source, model, "row.txt")
            if not row.exists():
                row.write_text(f"| {source} | {model} | {' | '.join(score(data, row.parent, source, model, steps))} |")
            print(row.read_text(), flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
