"""Reading the manual, and doing what it says."""

import os
import re
import shlex

import fire
import monai.bundle

from custom_components.cli.main import run
from tests.support.running import ROOT
from tools import practice_data


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "bash")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def execute(words):
    """Run a command in this process, which saves importing MONAI each time."""
    match words:
        case ["cd", folder]:
            os.chdir(folder)
        case ["python", "tools/practice_data.py", *arguments]:
            practice_data.main(arguments)
        case ["python", "-m", "monai.bundle", "run", *arguments]:
            fire.Fire(monai.bundle.run, [*arguments, "--logging_file=False"])
        case ["cardiac-mr", *arguments]:
            run(arguments)
        case _:
            raise AssertionError(f"The tests cannot run {words}")


def files_named(page):
    """The paths in backticks that lead into a folder."""
    return set(re.findall(r"`(\w+/[\w./]+)`", text_of(page)))
