"""The one parser of ``cardiac-mr``. It imports no torch, so that help and mistakes are answered at once."""

import json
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
from custom_components.io.sharing import bundle_names, bundle_path

_TAKE_SETTINGS = ("segment",)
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
    run(sys.argv[1:] or ["--help"])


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
    configs = (json.loads((bundle_path(name) / "configs" / "inference.json").read_bytes()) for name in bundle_names())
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
        if word.startswith("--") and key not in ("", "help", "bundle"):
            settings[key.replace("-", "_")] = {"true": True, "false": False}.get(value, DefaultParseValue(value))
        else:
            own.append(word)
    return own, settings
