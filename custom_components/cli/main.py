"""The arguments of ``cardiac-mr segment``."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fire.parser import DefaultParseValue

from custom_components.cli.segment import segment
from custom_components.common.errors import InputError

_DESCRIPTION = """\
Segment cardiac MR, and measure volumes, function, wall thickness, strain and scar.

Each series goes to the bundle that suits it: short-axis cines to sax_segmentation,
axial cines to ax2sax_adaptation, and late enhancement to bayeseg_scar, which is
bayeseg with its overlay scar.json. Where the headers cannot tell, the anatomy decides.
Run the command again to resume, to add cases, or to measure corrected masks."""
_EPILOG = """\
settings, of which any key in a bundle's configs/inference.json is one:
  --dry_run          list the cases, their bundles and every series, and stop
  --manifest FILE    a table that picks, renames and describes the cases
  --group_by COLUMN  summarise by this column of the manifest (default: group)
  --series 5,8-10    take these DICOM series of each study
  --dicom_seg        also write DICOM SEG, which holds the patient's name and ID
  --refresh          segment again what other weights or settings made
  --weights FILE     your own weights for --bundle, or else for sax_segmentation
  --config_file F    an overlay on that bundle's config
  --bayeseg.mirrors 1
                     a setting for one bundle alone

examples:
  cardiac-mr segment scanner_export results
  cardiac-mr segment scans results --manifest patients.csv --group_by diagnosis

Then open OUT/report.html, which shows flagged cases first. OUT/subjects.csv has a
row for each patient, and OUT/groups.csv their summary."""


def run_segment(arguments: Sequence[str]) -> None:
    """Run the command on the words that follow ``segment``."""
    parser = argparse.ArgumentParser(
        "cardiac-mr segment",
        "%(prog)s IN OUT [--bundle NAME] [--setting value ...]",
        _DESCRIPTION,
        _EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("source", metavar="IN", help="a file, a folder or a zip of DICOM, NIfTI or other images")
    parser.add_argument("output", metavar="OUT", help="the folder for masks, tables and the report")
    parser.add_argument("--bundle", metavar="NAME", help="use this bundle, or the one in this folder, for every case")
    own, settings = _split(arguments)
    given = parser.parse_args(own)
    segment(Path(given.source).expanduser(), Path(given.output).expanduser(), given.bundle, settings)


def _split(arguments: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """Take out the settings, and read their values as ``monai.bundle run`` does. One without a value is true.

    >>> _split(["in", "--mirrors", "2", "out", "--dry-run", "--percentiles=[1, 99]"])
    (['in', 'out'], {'mirrors': 2, 'dry_run': True, 'percentiles': [1, 99]})
    """
    own, settings, words = [], {}, list(arguments)
    while words:
        word = words.pop(0)
        key, equals, value = word.removeprefix("--").partition("=")
        if not word.startswith("--") or key in ("help", "bundle"):
            own.append(word)
            continue
        if not key:
            raise InputError(f"{word} names no setting.")
        if not equals:
            value = words.pop(0) if words and not words[0].startswith("--") else "True"
        settings[key.replace("-", "_")] = DefaultParseValue(value)
    return own, settings
