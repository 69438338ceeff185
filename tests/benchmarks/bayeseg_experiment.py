"""What each of BayeSeg's ingredients adds: ``python -m tests.benchmarks.bayeseg_ablation ACDC_FOLDER OUT``.

Each variant trains for the same number of steps and is evaluated on its last weights. Finished variants are kept.
"""

import json
import logging
import tempfile
from pathlib import Path

import fire
import nibabel as nib
import numpy as np

from custom_components import bundle_path
from tests.support.running import infer, run

NO_CONTRAST = {"contrast_prob": 0, "consistency_weight": 0}
VARIANTS = {
    "unet": (["unet"], NO_CONTRAST),
    "lambda0": ([], NO_CONTRAST | {"variational_weight": 0}),
    "bayeseg": ([], NO_CONTRAST),
    "unet_contrast": (["unet"], {}),
    "lambda0_contrast": ([], {"variational_weight": 0, "consistency_weight": 0}),
    "bayeseg_contrast": ([], {"consistency_weight": 0}),
    "default": ([], {}),
}


def contour_correlation(acdc, weights):
    """Correlate the contours of each slice and its inverse, over the window, at ED in half the validation patients."""
    sets = {"plain": {}, "inverted": {"contrast": "inverted"}}
    settings = {"weights": weights, "test_sets": sets, "write_maps": True, "file_pattern": "*0_frame01*"}
    with tempfile.TemporaryDirectory() as out:
        infer(acdc, Path(out), "evaluate", bundle="bayeseg", **settings)
        values = []
        for pair in zip(*(sorted(Path(out).glob(f"{name}_*/*_map_contour.nii.gz")) for name in sets), strict=True):
            for first, second in zip(*(nib.load(path).get_fdata().T for path in pair), strict=True):
                both = (first != 0) & (second != 0)
                values.append(np.corrcoef(first[both], second[both])[0, 1])
    return float(np.mean(values))


def main(acdc, out, epochs=6, variants=(*VARIANTS, "shipped")):
    """Print a row for each variant: mean Dice as it is, inverted and with local contrast, and the correlation."""
    for name in variants:
        folder, (overlays, settings) = Path(out, name), VARIANTS.get(name, ([], {}))
        weights = bundle_path("bayeseg") / "models" / "model.pt" if name == "shipped" else folder / "model_final.pt"
        if not (folder / "row.txt").exists():
            if name != "shipped":
                run("bayeseg", "train", *overlays, dataset_dir=acdc, output_dir=folder, epochs=epochs, **settings)
            infer(acdc, folder / "evaluation", "evaluate", *overlays, bundle="bayeseg", weights=weights)
            summary = json.loads((folder / "evaluation" / "summary.json").read_text())
            cells = [f"{scores['mean_dice']:.3f}" for scores in summary.values()]
            cells.append("" if overlays else f"{contour_correlation(acdc, weights):.2f}")
            (folder / "row.txt").write_text(f"| {name} | {' | '.join(cells)} |")
        print((folder / "row.txt").read_text(), flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
