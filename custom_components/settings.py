"""Settings as the command line delivers them."""

import sys
from pathlib import Path
from types import TracebackType

from fire.parser import DefaultParseValue

from custom_components.errors import InputError, root_cause


def as_bool(value: object, name: str) -> bool:
    """Read a switch. On the command line ``--flag false`` arrives as a string, which Python would take for true."""
    text = str(value).lower()
    if text not in ("true", "yes", "1", "false", "no", "0"):
        raise InputError(f"The setting {name} is {value!r}; use true or false.")
    return text in ("true", "yes", "1")


def as_path(value: object) -> Path:
    """Read a path. On the command line ``2024_01`` arrives as a number and ``a,b`` as a tuple."""
    if not isinstance(value, str | Path):
        typed = (argument.partition("=")[2] if argument.startswith("--") else argument for argument in sys.argv[1:])
        value = next((text for text in typed if repr(DefaultParseValue(text)) == repr(value)), value)
    return Path(str(value)).expanduser()


def report_errors_plainly() -> None:
    """End the process with one line, in place of MONAI's chain of tracebacks, when the cause is an ``InputError``."""

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        cause = root_cause(error)
        if isinstance(cause, InputError):
            sys.stderr.write(f"Error: {cause}\n")
        else:
            sys.__excepthook__(kind, error, traceback)

    sys.excepthook = report
