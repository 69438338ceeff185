"""Make the manual's pictures and the README's sample table from the phantom: ``make pictures``.

It needs ``chromium`` and Poppler's ``pdftoppm`` on the PATH.
"""

import csv
import io
import re
import subprocess
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
from matplotlib.figure import Figure
from nibabel.processing import resample_from_to
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from custom_components import analyse
from custom_components.cli.main import run
from custom_components.review.server import serving
from custom_components.review.session import ReviewSession
from tests.reports.pages import chromium, show, tab
from tools import practice_data

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
SHOWN = "P03"
SAMPLE = re.compile(r"^\| subject \|.*\n(\|.*\n)+", re.MULTILINE)


def review_picture() -> Image.Image:
    """Give a screenshot of a case's review, at a slice in the middle of the heart."""
    with serving(ReviewSession(Path("results"))) as address, chromium() as browser, tab(browser) as page:
        show(page, address, SHOWN)
        for _ in range(3):
            page.keyboard.press("ArrowDown")
        page.wait_for_load_state("networkidle")
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def report_picture(height: int) -> Image.Image:
    """Give the first page of a patient's PDF."""
    command = ["pdftoppm", "-png", "-singlefile", "-scale-to", str(2 * height), f"to_send/patients/{SHOWN}.pdf"]
    return Image.open(io.BytesIO(subprocess.check_output(command))).convert("RGB").reduce(2)


def side_by_side(*pictures: Image.Image, gap: int = 16) -> Image.Image:
    """Join pictures of one height, each in a thin frame."""
    framed = [ImageOps.expand(one, 1, "#999") for one in pictures]
    joined, left = Image.new("RGB", (sum(one.width + gap for one in framed) - gap, framed[0].height), "white"), 0
    for one in framed:
        joined.paste(one, (left, 0))
        left += one.width + gap
    return joined


def write_sample() -> None:
    """Fill the README's table from ``subjects.csv``, keeping its columns."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    head = SAMPLE.search(readme)[0].splitlines()[:2]
    keys = re.findall(r"\w+", head[0])
    with Path("results/subjects.csv").open(encoding="utf-8", newline="") as file:
        rows = [f"| {' | '.join(row[key] for key in keys)} |" for row in csv.DictReader(file)]
    (ROOT / "README.md").write_text(SAMPLE.sub("\n".join([*head, *rows, ""]), readme), encoding="utf-8")


def write_product() -> None:
    """Run the first tutorial's commands in the working folder, and show what they give."""
    practice_data.write_export(Path())
    run(["segment", "scanner_export", "results", "--manifest", "patients.csv", "--group_by", "diagnosis"])
    run(["report", "results", "to_send"])
    review = review_picture()
    review.save(DOCS / "review.png", optimize=True)
    side_by_side(review, report_picture(review.height)).save(DOCS / "product.png", optimize=True)
    write_sample()


def write_ax2sax() -> None:
    """Show an axial slice, the reslice with its mask, and the mask on the axial slice."""
    heart = replace(practice_data.HEART, frames=1).axial()
    nib.save(nib.Nifti1Image(heart.image()[..., 0], heart.world_from_voxel), "axial.nii.gz")
    run(["segment", "axial.nii.gz", "axial", "--bundle", "ax2sax_adaptation"])
    image, mask, reslice = map(
        nib.load, ("axial.nii.gz", "axial/axial/axial_seg.nii.gz", "axial/axial/axial_sax.nii.gz")
    )
    middle = np.s_[::-1, :, reslice.shape[2] // 2]
    classes = (nib.Nifti1Image(np.float32(mask.get_fdata() == value), mask.affine) for value in range(4))
    shares = [resample_from_to(one, reslice, order=1).get_fdata()[middle] for one in classes]
    z = (mask.get_fdata() == 3).sum(axis=(0, 1)).argmax()
    panels = {
        "An axial slice": (image.get_fdata()[..., z], None),
        "The reslice, segmented": (reslice.get_fdata()[middle], np.argmax(shares, axis=0)),
        "The mask, moved back": (image.get_fdata()[..., z], mask.get_fdata()[..., z]),
    }
    _save_panels("ax2sax.png", [panels])


def write_bayeseg() -> None:
    """Show what the model makes of one slice in two contrasts."""
    heart, rows = replace(practice_data.HEART, frames=1), []
    bright = heart.image()[..., 0]
    for title, image in (("Bright blood", bright), ("Inverted", bright.max() - bright)):
        result = analyse(image, affine=heart.world_from_voxel, bundle="bayeseg", write_maps=True)
        maps = {name: np.asarray(one).reshape(heart.shape) for name, one in result.cases[0].prediction.maps.items()}
        panels = {title: image, "Contour": maps["map_contour"], "Basis": maps["map_basis"], "Mask": image}
        panels["Uncertainty"], view = maps["uncertainty"], np.s_[108:36:-1, 28:100, 4]
        rows.append({key: (one[view], result.mask[view] if key == "Mask" else None) for key, one in panels.items()})
    _save_panels("bayeseg.png", rows)


def _save_panels(name: str, rows: list[dict[str, tuple[np.ndarray, np.ndarray | None]]]) -> None:
    """Draw rows of titled (X, Y) slices, each with the contours of its mask."""
    inches = 9 / len(rows[0])
    figure = Figure((9, (inches + 0.25) * len(rows)), layout="constrained")
    for axes, row in zip(figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True):
        for one, (title, (image, mask)) in zip(axes, row.items(), strict=True):
            one.imshow(image.T, cmap="gray", interpolation="bicubic")
            for value, colour in enumerate(("#3c96ff", "#46dc5a", "#ff4646") if mask is not None else (), 1):
                one.contour(gaussian_filter(1.0 * (mask == value).T, 0.7), [0.5], colors=colour, linewidths=1.2)
            one.set_title(title, fontsize=10)
            one.set_axis_off()
    figure.savefig(DOCS / name, dpi=100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_product()
        write_ax2sax()
        write_bayeseg()
