"""The tables of docs/outputs.md: ``python -m tests.benchmarks.measures ACDC SPLIT_CSV SUNNYBROOK_DICOM``.

Every figure is read from the files that ``cardiac-mr segment`` writes. The experts' masks are measured by saving them
as corrections and running the command again.
"""

import csv
import logging
import shutil
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import fire
import nibabel as nib
import numpy as np
import pydicom

from custom_components import Phantom
from custom_components.io.formats.nifti import read_grid
from custom_components.io.store.folder import OutputFolder
from tests.support.command import segment
from tests.support.files import save_nifti
from tests.support.walls import errors_through_the_command

ADDED = "MassToVolume,CardiacOutput,PeakRates,WallThickness,ContourStrain,SegmentTable,Bullseye"
COMPARED = ("lv_wall_mean_mm", "lv_wall_max_mm", "lv_gcs_pct", "lv_gcs_endo_pct", "lv_grs_pct")
BY_GROUP = ("lv_edv_ml_m2", "lv_ef_pct", "lv_mass_volume_g_ml", "lv_wall_max_mm", "lv_gcs_pct", "lv_grs_pct")


def show(heading, *rows):
    print("", *("| " + " | ".join(map(str, row)) + " |" for row in (heading, ["---"] * len(heading), *rows)), sep="\n")


def numbers(rows, key):
    return np.array([float(row[key] or "nan") for row in rows])


def measured(result):
    """Give the compared measures of all patients, and their segments by phase."""
    rows = result.table()
    found = {key: numbers([row for row in rows if row["phase"] == "ED"], key) for key in COMPARED}
    segments = [line for row in rows for line in result.table(result.file(row["case"], "segments.csv"))]
    for phase in ("ED", "ES"):
        found[f"Segment thickness at {phase}, mm"] = numbers(
            [s for s in segments if s["phase"] == phase], "thickness_mm"
        )
    found["Segment thickness, both phases, mm"] = numbers(segments, "thickness_mm")
    found["Segment thickening, %"] = numbers([s for s in segments if s["phase"] == "ES"], "thickening_pct")
    return found


def handedness(result, case):
    """ACDC's slices are stored as scanners show them, with the anterior wall clockwise from the septum."""
    found = OutputFolder(result.folder).case(case).record().result.values["_segments"]
    axes = read_grid(result.file(case))[1][:3, :2]
    return found["side"] * int(np.sign(np.linalg.det(axes.T @ found["plane"]))) if found else 0


def agreement(source, folder):
    result = segment(source, folder)
    model, groups, subjects = measured(result), result.table("groups.csv"), result.table("subjects.csv")
    hands = Counter(handedness(result, case) for case in result.rows)
    for case in result.rows:
        drawn, own = nib.load(next(source.glob(f"*/{case}_gt.nii.gz"))), nib.load(result.file(case))
        nib.save(nib.Nifti1Image(np.asarray(drawn.dataobj, np.uint8), None, own.header), result.file(case))
    experts = measured(segment(source, folder))
    errors = {key: model[key] - experts[key] for key in model}
    show(
        ("Measure", "Compared", "Mean absolute difference", "Bias", "Largest"),
        *(
            (
                key,
                f"{np.isfinite(d).sum()} of {len(d)}",
                *(f"{x:.2f}" for x in (np.nanmean(abs(d)), np.nanmean(d), np.nanmax(abs(d)))),
            )
            for key, d in errors.items()
        ),
    )
    cells = {(line["group"], line["measure"]): f"{line['mean']} ± {line['sd']}" for line in groups}
    true = {(line["group"], line["measure"]): line["mean"] for line in result.table("groups.csv")}
    names = sorted({group for group, _ in cells})
    show(("Measure", *names), *((key, *(f"{cells[g, key]} ({true[g, key]})" for g in names)) for key in BY_GROUP))
    known = sum(row["sides_from"] != "unknown" for row in subjects)
    print(f"\nAnterior and inferior were found in {known} of {len(subjects)} patients.")
    print(f"Stacks alone: {hands[1]} as scanners show hearts, {hands[-1]} mirrored, {hands[0]} unknown.")


def timing(dicom, folder):
    lines = []
    for row in segment(dicom, folder).table("subjects.csv"):
        headers = [pydicom.dcmread(file, stop_before_pixels=True) for file in (dicom / row["subject"]).glob("*.dcm")]
        rates = [float(header.HeartRate) for header in headers]
        stated = f"{statistics.median(rates):.0f} ({min(rates):.0f} to {max(rates):.0f})"
        output = float(row["lv_sv_ml"]) * statistics.median(rates) / 1000
        rest = (row[key] for key in ("lv_per_ml_s", "lv_pfr_ml_s", "sides_from"))
        lines.append((row["subject"], row["heart_rate_bpm"], stated, row["lv_co_l_min"], f"{output:.2f}", *rest))
    show(("Study", "Heart rate", "Headers' HeartRate", "Output", "SV x headers' rate", "PER", "PFR", "Sides"), *lines)


def cost(inputs, scratch, repeats):
    """Time whole runs, taking turns with and without the measures and their files. The first turn warms up."""
    lines = []
    for name, source in inputs.items():
        seconds = []
        for _ in range(repeats + 1):
            for settings in (("--switch_off", ADDED), ()):
                start = time.process_time()
                segment(source, scratch / "timed", *settings)
                seconds.append(time.process_time() - start)
                shutil.rmtree(scratch / "timed")
        without, full = np.median(np.reshape(seconds, (-1, 2))[1:], axis=0)
        lines.append((name, f"{without:.2f} s", f"{full:.2f} s", f"{100 * (full / without - 1):.0f}%"))
    show(("Input", "CPU time without", "With", "Added"), *lines)


def main(acdc, split_csv, sunnybrook, split="validation", repeats=7):
    """Print the errors on phantoms and on ACDC, the table by diagnosis, Sunnybrook's timing, and the cost."""
    with open(split_csv, encoding="utf-8") as file:
        patients = [row["patient"] for row in csv.DictReader(file) if row["split"] == split]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for folder, chosen in (("acdc", patients), ("thirty", patients[:15])):
            for patient in chosen:
                shutil.copytree(Path(acdc, patient), scratch / folder / patient, ignore=shutil.ignore_patterns("*_4d*"))
        errors = errors_through_the_command(segment, scratch / "walls", 32)
        show(("Largest error in 32 phantoms", *errors), ("", *(f"{error:.2f}" for error in errors.values())))
        agreement(scratch / "acdc", scratch / "acdc_out")
        timing(Path(sunnybrook), scratch / "sunnybrook_out")
        if repeats:
            phantom = Phantom(shape=(256, 216, 12), frames=30)
            cine = save_nifti(
                scratch / "cine.nii.gz", phantom.image(), phantom.world_from_voxel, lambda h: h["pixdim"].put(4, 0.03)
            )
            cost({"30 ACDC volumes": scratch / "thirty", "Cine, 256 x 216 x 12 x 30": cine}, scratch, repeats)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
