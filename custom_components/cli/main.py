"""The one parser of ``cardiac-mr``. It imports no torch, so that help and mistakes are answered at once."""

import atexit
import gc
import logging
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from fire.parser import DefaultParseValue

from custom_components.common.settings import SWITCH_WORDS, report_errors_plainly
from custom_components.common.version import __version__
from custom_components.io.sharing import bundle_names, bundle_path, read_config

_TAKE_SETTINGS = ("segment", "finetune", "evaluate", "measure", "score")
_OWN_OPTIONS = ("", "help", "bundle", "images", "against", "check_on")
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SEGMENT = """\
Segment cardiac MR, and measure volumes, function, wall thickness, strain and scar.

Each series goes to the bundle that suits it: short-axis cines to sax_segmentation,
axial cines to ax2sax_adaptation, and late enhancement to lge_scar. Where the
headers cannot tell, the anatomy decides.
Run the command again to resume, to add cases, or to measure corrected masks."""
_SETTINGS = """\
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
row for each scan, and OUT/groups.csv their summary."""
_FINETUNE = """\
Adapt a bundle to your own labels, and write the result as a bundle with its own model card.

It checks the labels, holds out a fifth of the patients, and scores them before and after
training. The run's files go to BUNDLE_OUT_run. If it is stopped, the same command resumes it."""
_TRAINING = """\
  --dry_run          check the labels, say what they hold, and stop
  --fold None        train on every patient, and score none
  --cut_stacks       the stacks hold only the slices that were drawn
  --epochs N         by default, the number of patients decides
  --weights FILE     start from these weights
  --config_file F    an overlay on the bundle's train.json"""
_EVALUATE = """\
Segment labelled images, and score the masks: Dice, distances, and the agreement of
EDV, ESV, EF and mass. The scores are in OUT/summary.json, metrics.csv and agreement.csv."""
_MEASURE = """\
Make the usual tables and report from masks that were made elsewhere. No network runs."""
_SCORE = """\
Score masks that were made elsewhere against references of the same names. No network runs.
The scores are in OUT/summary.json, metrics.csv and agreement.csv."""
_CODING = """\
settings, of which any key in the bundle's configs is one:
  --label_coding C   acdc (1 RV, 2 wall, 3 LV), mnms, emidec, mscmrseg, or a map such as
                     "{'1': 'lv', '2': 'rv', '3': 'myo'}" (default: acdc; to finetune or
                     evaluate lge_scar, emidec)
"""
_DATA_LIST = """\
  --data_list FILE   a table of image, label, patient, split and labelled
                     (default: DATA/cases.csv, if it is one)
"""
_DATA = "images with their labels, or a reviewed output folder"
_REVIEW = """\
See, correct, accept or reject the masks of an output folder, in your browser.

Each change is saved as you make it, and the tables follow. The server answers only this
machine, and only at the secret address that it prints. Stop it with Ctrl+C."""


def main() -> None:
    """Run the command in ``sys.argv``, and show this package's messages alone."""
    report_errors_plainly()
    handler = logging.StreamHandler(sys.stdout)
    handler.addFilter(logging.Filter("custom_components"))
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])
    # As under ``python -m``, a config may name a module in the working folder.
    sys.path.append(os.getcwd())
    # Torch and MONAI make very many objects that live to the end. Looking for garbage among them, while they are
    # imported and again at the exit, slows every command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_the_last_collection)
    run(sys.argv[1:] or ["--help"])


def _skip_the_last_collection() -> None:
    """Triton, which torch's optimisers import, prints a page about leaks unless its objects are collected."""
    if "triton" not in sys.modules:
        gc.freeze()


def run(words: Sequence[str]) -> None:
    """Run a command. Whatever it gives is printed."""
    own, settings = _split(words) if words[0] in _TAKE_SETTINGS else (_with_switches(words), None)
    arguments: dict[str, Any] = vars(_parser().parse_args(own))
    arguments |= {} if settings is None else {"settings": settings}
    module, function = arguments.pop("function").split(":")
    if (given := getattr(import_module(f"custom_components.{module}"), function)(**arguments)) is not None:
        print(given)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("cardiac-mr", description="Segment, measure and review cardiac MR. For research only.")
    parser.add_argument("--version", action="version", version=f"cardiac-mr {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(function: str, summary: str, name: str = "", **texts: Any) -> Any:
        texts |= {"formatter_class": RawDescriptionHelpFormatter, "description": texts.get("description", summary)}
        own = commands.add_parser(name or function.partition(":")[2], help=summary, allow_abbrev=False, **texts)
        own.set_defaults(function=function)
        return own.add_argument

    summary = "masks, measures and a report from a folder of cardiac MR"
    add = command("cli.commands:segment", summary, description=_SEGMENT, epilog=_SETTINGS)
    add("source", metavar="IN", type=_path, help="a file, a folder or a zip of DICOM, NIfTI or other images")
    add("output", metavar="OUT", type=_path, help="the folder for masks, tables and the report")
    add("--bundle", metavar="NAME", help="use this bundle, or the one in this folder, for every case")

    add = command("review.server:review", "see, correct, accept or reject the masks in a browser", description=_REVIEW)
    add("output_dir", metavar="OUT", type=_path, help="the folder that a segmentation or an evaluation wrote")
    add("--images", metavar="FOLDER", type=_path, help="where the images are now, if they have moved")
    add("--port", type=int, default=0, help="by default any free one. From afar, use ssh -L PORT:127.0.0.1:PORT")
    add("--browser", default="true", metavar="false", help="only print the address")
    add("--overlay", metavar="FILE", type=_files, default=[], help="the run's overlay, if a flag asks for it")

    add = command("pipeline.sending:write_report", "what can be sent: page, tables, figures and PDFs", "report")
    add("output_dir", metavar="OUT", type=_path, help="the folder that a segmentation or an evaluation wrote")
    add("folder", metavar="FOLDER", type=_path, help="a new folder, or one that holds an earlier report")
    add("--group_by", metavar="COLUMNS", help="such as diagnosis, or diagnosis,sex; by default the run's")

    summary, epilog = "adapt a bundle to your own labels", _CODING + _DATA_LIST + _TRAINING
    add = command("cli.commands:finetune", summary, description=_FINETUNE, epilog=epilog)
    add("data", metavar="DATA", type=_path, help=_DATA)
    add("target", metavar="BUNDLE_OUT", type=_path, help="the new bundle's folder, which also names it")
    add("--bundle", metavar="NAME", default="sax_segmentation", help="where to start (default: %(default)s)")
    add("--check_on", metavar="DATA", type=_path, help="also score the validation split of this, such as ACDC")

    summary, epilog = "score a bundle on labelled images", _CODING + _DATA_LIST
    add = command("cli.commands:evaluate", summary, description=_EVALUATE, epilog=epilog)
    add("data", metavar="DATA", type=_path, help=_DATA)
    add("output", metavar="OUT", type=_path, help="the folder for masks, scores and the report")
    add("--bundle", metavar="NAME", help="a bundle, or its folder (default: sax_segmentation)")

    measure = command("cli.commands:measure", "measure masks made elsewhere", description=_MEASURE, epilog=_CODING)
    epilog = _CODING + "  --reference_coding C\n                     that of the references, if it differs"
    score = command("cli.commands:score", "score masks made elsewhere", description=_SCORE, epilog=epilog)
    for add in (measure, score):
        add("masks", metavar="MASKS", type=_path, help="a file, a folder, or an output folder")
    score("references", metavar="REFERENCES", type=_path, help="the true masks, likewise")
    score("--against", metavar="MASKS", type=_path, help="other masks, to compare with patient by patient")
    for add in (measure, score):
        add("output", metavar="OUT", type=_path, help="the folder for the tables and the report")
        add("--images", metavar="FOLDER", type=_path, help="the images, for pictures, timing and the review")
        add("--bundle", metavar="NAME", help="whose classes, view and checks to use (default: sax_segmentation)")

    add = command("cli.commands:demo", "segment a generated heart, in short axis and axial")
    add("--output", metavar="FOLDER", type=_path, default=Path("output/demo"), help="default: output/demo")
    add("--input", metavar="IN", dest="source", type=_path, help="segment this in its place")

    add = command("io.sharing:bundle_path", "print where an installed bundle is", "path")
    add("name", metavar="NAME", help=", ".join(bundle_names()))

    add = command("io.sharing:export_bundle", "write a copy of a bundle that stands alone", "export")
    add("name", metavar="NAME", help="an installed bundle, or a bundle's folder")
    add("folder", metavar="FOLDER", type=_path, help="the copy goes to FOLDER/NAME")
    add("--zip", dest="zipped", default="false", metavar="", help="also write the model zoo's archive")
    return parser


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _files(text: str) -> list[str]:
    return DefaultParseValue(text) if text.startswith("[") else [text]


def _with_switches(words: Sequence[str]) -> list[str]:
    """Join each option with its value. A switch takes only a word like ``false``, and without one is true.

    >>> _with_switches(["--dry_run", "in", "--refresh", "no", "--mirrors", "2", "--unknown"])
    ['--dry_run=true', 'in', '--refresh=no', '--mirrors=2', '--unknown=true']
    """
    configs = (read_config(bundle_path(name), config) for name in bundle_names() for config in ("inference", "train"))
    switches = {"zip", "browser", *(key for config in configs for key, value in config.items() if type(value) is bool)}
    joined, words = [], list(words)
    while words:
        word = words.pop(0)
        if word.startswith("--") and "=" not in word and word not in ("--help", "--version"):
            is_switch = word[2:].replace("-", "_").rpartition(".")[2] in switches
            has_value = words and (words[0].lower() in SWITCH_WORDS if is_switch else not words[0].startswith("--"))
            word = f"{word}={words.pop(0) if has_value else 'true'}"
        joined.append(word)
    return joined


def _split(words: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """Take out the settings, and read their values as ``monai.bundle run`` does.

    >>> _split(["in", "--mirrors", "2", "out", "--dry-run", "--percentiles=[1, 99]"])
    (['in', 'out'], {'mirrors': 2, 'dry_run': True, 'percentiles': [1, 99]})
    """
    own, settings = [], {}
    for word in _with_switches(words):
        key, _, value = word.removeprefix("--").partition("=")
        if word.startswith("--") and key not in _OWN_OPTIONS:
            settings[key.replace("-", "_")] = {"true": True, "false": False}.get(value, DefaultParseValue(value))
        else:
            own.append(word)
    return own, settings
