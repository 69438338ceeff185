"""Settings as the command line delivers them."""

import os
import sys
from itertools import pairwise
from pathlib import Path
from types import TracebackType

from fire.parser import DefaultParseValue

from custom_components.common.errors import InputError, root_cause

SWITCH_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def as_bool(value: object, name: str) -> bool:
    """Read a switch. On the command line ``--flag false`` arrives as a string, which Python would take for true."""
    if str(value).lower() not in SWITCH_WORDS:
        raise InputError(f"The setting {name} is {value!r}; use true or false.")
    return SWITCH_WORDS[str(value).lower()]


def as_path(value: object, setting: str = "") -> Path:
    """Read a path; see :func:`as_typed`."""
    return Path(os.path.expanduser(as_typed(value, setting)))


def as_typed(value: object, setting: str) -> str:
    """Give a setting as it was typed. The command line reads ``2024_01`` as a number, and cuts ``scans#2`` short."""
    words = [
        word for argument in sys.argv[1:] for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
    ]
    typed = [
        text for flag, text in pairwise(words) if flag[:1] == "-" and flag.lstrip("-").replace("-", "_") == setting
    ]
    return typed[-1] if typed and repr(DefaultParseValue(typed[-1])) == repr(value) else str(value)


def report_errors_plainly() -> None:
    """End the process with one line, in place of MONAI's chain of tracebacks, when the cause is an ``InputError``."""

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        cause = root_cause(error)
        if isinstance(cause, InputError):
            sys.stderr.write(f"Error: {cause}\n")
        else:
            sys.__excepthook__(kind, error, traceback)

    sys.excepthook = report
