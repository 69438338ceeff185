"""Errors that the user can act on."""


class InputError(Exception):
    """A file or a setting cannot be used. The message says why, and holds no patient detail."""


class OutputError(InputError):
    """The output cannot be written. No other case would fare better, so the run ends."""


def root_cause(error: BaseException) -> BaseException:
    """Look under the wrappers that MONAI adds, as far as the first ``InputError``."""
    while not isinstance(error, InputError) and error.__cause__ is not None:
        error = error.__cause__
    return error


def describe(error: BaseException) -> str:
    """Give the cause of an error in one line."""
    error = root_cause(error)
    # The system's own text quotes the path, which may name a patient.
    text = " ".join(str(getattr(error, "strerror", None) or error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
