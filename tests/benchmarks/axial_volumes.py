"""The axial bundle's volumes where they are known: ``python -m tests.benchmarks.axial_volumes ACDC CONGENITAL OUT``.

Three references: generated hearts of several sizes and poses; the held-out ACDC stacks with 5 mm slices, laid in the
chest and cut into axial slices; and a folder of children's 3D scans with manual labels.
"""

import logging
from dataclasses import replace
from pathlib import Path

import fire
import numpy as np
import torch
from nibabel.affines import from_matvec, voxel_sizes
from scipy import ndimage
from scipy.spatial.transform import Rotation

from custom_components import LabelSet, Phantom, find_labelled_cases, select_split
from custom_components.anatomy.heart import apex_first
from custom_components.geometry.rigid import USUAL_LONG_AXIS
from custom_components.geometry.sampling import class_shares
from custom_components.geometry.volume import Grid, Volume
from custom_components.io.formats.reading import read_scan
from custom_components.transforms.load import read_label
from tests.support.files import save_nifti
from tests.support.running import AXIAL, infer

SCALES = (0.6, 0.75, 0.9, 1.0, 1.1, 1.2)
THIN_MM = 5.5


def phantoms(count, frames, seed):
    """Hearts from a child's size to a large adult's, each turned by up to 30 degrees, in slices of 4 to 8 mm."""
    random = np.random.default_rng(seed)
    for number in range(count):
        scale, axis = SCALES[number % len(SCALES)], random.normal(size=3)
        turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(0, 30), degrees=True)
        pose = (turn * Rotation.from_euler("xyz", Phantom().euler_deg, degrees=True)).as_euler("xyz", degrees=True)
        pixel_mm, slice_mm = random.uniform(1.2, 1.7), random.uniform(4, 4 + 3.3 * scale)
        shape = (*[round(240 * scale / pixel_mm)] * 2, round(170 * scale / slice_mm))
        phantom = Phantom(frames=frames, scale=scale, heart_euler_deg=tuple(pose), seed=number, centre_mm=(10, -5))
        yield replace(phantom.axial(), shape=shape, spacing_mm=(pixel_mm, pixel_mm, slice_mm))


def lay_in_chest(label, spacing_mm):
    """Give an affine that puts a stack's base where it usually lies, and its RV in front and to the right."""
    lv, rv = (np.array(ndimage.center_of_mass(label == value)) * spacing_mm for value in (3, 1))
    own = [[0, 0, 1 if apex_first(label[..., None], LabelSet()) else -1], (rv - lv) * [1, 1, 0]]
    turn = Rotation.align_vectors([USUAL_LONG_AXIS, [0.7, 0.7, 0]], own, weights=[np.inf, 1])[0].as_matrix()
    return from_matvec(turn * spacing_mm, -turn @ (lv + rv) / 2)


def save_resliced(acdc, folder):
    """Cut 6 mm axial slices from each thin stack."""
    for case in select_split(find_labelled_cases(acdc), "validation"):
        scan = read_scan(case["image"])
        spacing_mm = voxel_sizes(scan.world_from_voxel)
        if spacing_mm[2] > THIN_MM:
            continue
        label = read_label(case, scan, LabelSet())[..., 0]
        affine = torch.tensor(lay_in_chest(label, spacing_mm))
        thin, thick = (Grid.centred((170, 170, 28 * parts), (1.4, 1.4, 6 / parts), torch.eye(4)) for parts in (3, 1))
        image = Volume.of(torch.tensor(scan.voxels[None, ..., 0]).float(), affine).on(thin)[0]
        shares = Volume.of(class_shares(torch.tensor(label), range(1, 4)), affine).on(thick)
        labels = ((shares.max(0).indices + 1) * (shares.sum(0) > 0.5)).byte()
        for name, voxels in (("", image.unflatten(2, (-1, 3)).mean(3)), ("_gt", labels)):
            save_nifti(folder / f"{case['case']}{name}.nii", voxels.numpy(), thick.world_from_voxel.numpy())


def describe(errors):
    return f"bias {errors.mean():+.1f}, mean absolute {np.abs(errors).mean():.1f}, worst {np.abs(errors).max():.1f}"


def report_phantoms(out, count=18, frames=10, seed=0, **settings):
    hearts = {f"heart{number}": one for number, one in enumerate(phantoms(count, frames, seed))}
    folder = out / f"phantoms_{frames}_{seed}"
    for name, one in hearts.items():
        if not (folder / f"{name}.nii").exists():
            save_nifti(folder / f"{name}.nii", one.image(), one.world_from_voxel)
    result = infer(folder, out / "of_phantoms" / folder.name, bundle=AXIAL, refresh=True, **settings)
    rows = result.rows
    for key in ("lv", "rv"):
        true_ml = np.array(
            [[one.volumes_ml(at)[f"{key}_ml"] for at in (0, 2 * frames // 5)] for one in hearts.values()]
        )
        edv_ml, ef = np.array(
            [[rows[name][f"{key}_{end}"] or "nan" for name in hearts] for end in ("edv_ml", "ef_pct")], float
        )
        errors = {"EDV (%)": 100 * (edv_ml / true_ml[:, 0] - 1), "EF": ef - 100 * (1 - true_ml[:, 1] / true_ml[:, 0])}
        for name, error in errors.items():
            print(f"phantoms, {key} {name}: {describe(error)}")
    print(f"phantoms: {sum(rows[name]['status'] != 'ok' for name in hearts)} of {count} flagged")


def report_labelled(name, folder, out, *, each=False, **settings):
    result = infer(folder, out / f"of_{name}", "evaluate", bundle=AXIAL, split="all", **settings)
    for key in ("lv", "myo", "rv"):
        scores = [row for row in result.table("metrics.csv") if row["structure"] == key and float(row["reference_ml"])]
        dice = [float(row["dice"]) for row in scores]
        error = [100 * float(row["volume_error_ml"]) / float(row["reference_ml"]) for row in scores]
        if scores and each:
            print(
                f"{name}, {key}:",
                *(f"{row['case']} {d:.2f} {e:+.0f}%" for row, d, e in zip(scores, dice, error, strict=True)),
            )
        elif scores:
            print(f"{name}, {key}: Dice {np.mean(dice):.3f}, volume (%): {describe(np.array(error))}")
    print(f"{name}: flagged", [case for case, row in result.rows.items() if row["status"] != "ok"])


def main(acdc, congenital, out, seed=0):
    """Print the errors of volume and EF, and Dice where there are labels."""
    out = Path(out)
    report_phantoms(out, seed=seed)
    save_resliced(acdc, out / "thin")
    report_labelled("thin", out / "thin", out)
    report_labelled("children", Path(congenital), out, each=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
