"""What ``cardiac-mr finetune`` gains and loses: ``python -m tests.benchmarks.finetune york DATA OUT``, or ``chla``.

DATA holds the folders ``york``, ``chla`` and ``acdc``. Further options go to the command. The shipped weights trained
on CHLA, so ``chla`` starts from those of an earlier commit, which did not.
"""

import csv
import resource
import subprocess
import sys
import time
from pathlib import Path

from tests.support.running import ROOT

YORK_HELD_OUT, CHLA_PATIENTS = ("y05", "y07"), 10
BEFORE_CHLA = "f863246:bundles/sax_segmentation/models/model.pt"


def york(splits, folder):
    return {patient: "validation" if patient in YORK_HELD_OUT else "training" for patient in splits}, []


def chla(splits, folder):
    weights = folder / "before_chla.pt"
    weights.write_bytes(subprocess.check_output(["git", "show", BEFORE_CHLA], cwd=ROOT))
    unused = sorted(patient for patient, split in splits.items() if split == "training")[CHLA_PATIENTS:]
    return {key: split for key, split in splits.items() if key not in unused}, ["--cut_stacks", "--weights", weights]


def main(cohort, data, folder, *settings):
    """Print the command's own tables and steps, and its time, which includes the check on ACDC."""
    data, folder = Path(data), Path(folder)
    folder.mkdir(parents=True)
    with (data / cohort / "cases.csv").open() as file:
        listed = {row["patient"]: row["split"] for row in csv.DictReader(file)}
    splits, own = {"york": york, "chla": chla}[cohort](listed, folder)
    (folder / "split.csv").write_text("patient,split\n" + "".join(f"{key},{one}\n" for key, one in splits.items()))
    words = [data / cohort, folder / cohort, "--split_file", folder / "split.csv", "--check_on", data / "acdc", *own]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "custom_components", "finetune", *words, *settings], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.perf_counter() - start:.0f} s, and {used.ru_utime + used.ru_stime:.0f} s of CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
