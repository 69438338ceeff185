"""Keeping header values out of logs and warnings: libraries quote what they dislike, and that can be a name."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_LIBRARIES = ("pydicom", "highdicom", "pylibjpeg", "openjpeg", "nrrd", "nibabel", "nibabel.global")
_lock, _silence, _readers = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the libraries' warnings and log lines, in every thread, until the last reader has left."""
    with _lock:
        if not _readers:
            _silence.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="|".join([*_LIBRARIES, "custom_components.io"]))
            for logger in map(logging.getLogger, _LIBRARIES):
                # Setting a level would do too, but visits every logger of MONAI and torch each time.
                _silence.callback(vars(logger).update, handlers=logger.handlers, propagate=logger.propagate)
                logger.handlers, logger.propagate = [logging.NullHandler()], False
        _readers.append(None)
    try:
        yield
    finally:
        with _lock:
            _readers.pop()
            if not _readers:
                _silence.close()
