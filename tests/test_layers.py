"""The groups in the picture of docs/code.md: each imports only from itself and from those above it."""

import ast
import re

import pytest

from tests.support.running import ROOT

PACKAGE = ROOT / "custom_components"
PICTURE = (ROOT / "docs" / "code.md").read_text(encoding="utf-8").split("```")[1]
LEVELS = {name: level for level, line in enumerate(PICTURE.splitlines()) for name in re.findall(r"(\w+)/", line)}


def test_the_picture_shows_every_package():
    assert set(LEVELS) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}


@pytest.mark.parametrize("package", LEVELS)
def test_a_package_imports_only_from_its_group_and_those_above_it(package):
    trees = [ast.parse(path.read_bytes()) for path in (PACKAGE / package).rglob("*.py")]
    modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported = {module.split(".")[1] for module in modules if module.startswith("custom_components.")}
    assert {name for name in imported if LEVELS[name] > LEVELS[package]} == set()
