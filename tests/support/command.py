"""Running ``cardiac-mr segment`` in this process."""

from contextlib import redirect_stderr
from io import StringIO

from custom_components.cli.main import run
from tests.support.running import Result


def segment(source, folder, *settings):
    with redirect_stderr(StringIO()):
        run([str(word) for word in ("segment", source, folder, *settings)])
    return Result(folder)
