"""Running ``cardiac-mr segment`` in this process."""

from contextlib import redirect_stderr
from io import StringIO

from custom_components.cli.main import run_segment
from tests.support.running import Result


def segment(source, folder, *settings):
    with redirect_stderr(StringIO()):
        run_segment([str(word) for word in (source, folder, *settings)])
    return Result(folder)
