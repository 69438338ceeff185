import importlib

import pytest

from tests.support.running import ROOT

SCRIPTS = [path for path in sorted((ROOT / "tests" / "benchmarks").glob("*.py")) if "__main__" in path.read_text()]


@pytest.mark.parametrize("name", [path.stem for path in SCRIPTS])
def test_a_benchmark_still_finds_what_it_imports(name):
    script = importlib.import_module(f"tests.benchmarks.{name}")
    assert script.__doc__, "Say how it is run."
