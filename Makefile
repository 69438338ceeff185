PYTHON ?= python3
BIN := .venv/bin
OUTPUT ?= output/demo

.PHONY: demo test pytest lint benchmark

demo: .venv/.runtime
	$(BIN)/python -m custom_components $(if $(INPUT),segment "$(INPUT)",demo --output) "$(OUTPUT)"

test: .venv/.test
	$(MAKE) -j 2 lint pytest

pytest: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -q

benchmark: .venv/.test
	$(BIN)/python -m tests.benchmarks.speed "$(ACDC)" "$(CINE)"

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.runtime: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/.test: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[test]"
	touch .venv/.runtime $@
