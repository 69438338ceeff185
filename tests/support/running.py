"""Running the bundles through MONAI's entry points."""

import csv
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import monai.bundle
import nibabel as nib
import numpy as np

from custom_components.common.errors import InputError, root_cause

ROOT = Path(__file__).parents[2]
SAX, AXIAL, SCAR = "sax_segmentation", "ax2sax_adaptation", "lge_scar"


def configs(bundle, *names):
    return [str(ROOT / "bundles" / bundle / "configs" / f"{name}.json") for name in names]


def run(bundle, *names, **settings):
    """Run configs in this process, and give the message of the ``InputError`` that ended the run, if one did."""
    settings = {key: str(value) if isinstance(value, Path) else value for key, value in settings.items()}
    root = str(ROOT / "bundles" / bundle)
    try:
        monai.bundle.run(config_file=configs(bundle, *names), logging_file=False, bundle_root=root, **settings)
    except Exception as error:
        if not isinstance(root_cause(error), InputError):
            raise
        return str(root_cause(error))
    return None


def command(bundle, name, *arguments):
    options = ["--config_file", *configs(bundle, name), "--bundle_root", ROOT / "bundles" / bundle, *arguments]
    return [sys.executable, "-m", "monai.bundle", "run", *map(str, options)]


def shell(*arguments, cwd=ROOT):
    return subprocess.run(command(SAX, "inference", *arguments), capture_output=True, text=True, cwd=cwd, check=False)


@dataclass
class Result:
    folder: Path
    error: str | None = None

    def table(self, name="results.csv"):
        with (self.folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def rows(self):
        return {row["case"]: row for row in self.table()}

    @property
    def row(self):
        (row,) = self.table()
        return row

    def file(self, case=None, suffix="seg.nii.gz"):
        case = case or self.row["case"]
        return self.folder / case / f"{case}_{suffix}"

    def mask(self, case=None):
        return self.image("seg.nii.gz", case)

    def image(self, suffix, case=None):
        return np.asarray(nib.load(self.file(case, suffix), mmap=False).dataobj)


def infer(source, folder, *overlays, bundle=SAX, **settings):
    return Result(folder, run(bundle, "inference", *overlays, dataset_dir=source, output_dir=folder, **settings))
