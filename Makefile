PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
OUTPUT ?= output/demo

PAGES := custom_components/reports/assets custom_components/review/assets
QUICK := custom_components tests/test_layers.py tests/bundles/test_pins.py \
	$(addprefix tests/,anatomy checks geometry losses measures networks) \
	$(addprefix tests/io/test_,cases.py dicom.py masks.py) tests/inferers/test_heart_crop.py tests/transforms/test_transforms.py
NODE_BIN := tools/js/node_modules/.bin

.PHONY: demo test quick pytest lint lint-pages benchmark pins docs pictures

demo: .venv/.runtime
	$(BIN)/python -m custom_components $(if $(INPUT),segment "$(INPUT)",demo --output) "$(OUTPUT)"

test: .venv/.test
	$(MAKE) -j 2 lint pytest

pytest: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -q

quick: .venv/.test
	$(BIN)/ruff check .
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -q $(QUICK)

pins: .venv/.test
	$(BIN)/python -m tests.bundles.pins

docs: .venv/.test
	$(BIN)/python -m tools.api_reference

pictures: .venv/.test
	$(BIN)/python -m tools.pictures

benchmark: .venv/.test
	$(BIN)/python -m tests.benchmarks.speed "$(ACDC)" "$(CINE)"

lint: .venv/.test lint-pages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

ifeq ($(shell command -v npm),)
lint-pages:
	@echo "Skipped the linter, formatter and type check of the pages' JavaScript: they need Node.js 26."
else
lint-pages: $(NODE_BIN)/tsc
	$(NODE_BIN)/biome ci --colors off --error-on-warnings --config-path tools/js $(PAGES)
	$(NODE_BIN)/tsc --project tools/js
endif

$(NODE_BIN)/tsc: tools/js/package-lock.json
	cd tools/js && npm ci
	touch $@

# An environment that another version of Python made is replaced.
$(BIN)/python$(PYTHON_VERSION):
	@$(PYTHON) -V 2>/dev/null | grep -qF " $(PYTHON_VERSION)." || { \
		echo "This needs Python $(PYTHON_VERSION), and $(PYTHON) is another. Install it, then add PYTHON=python$(PYTHON_VERSION) to the command."; \
		exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/.runtime: setup.cfg constraints.txt | $(BIN)/python$(PYTHON_VERSION)
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/.test: setup.cfg constraints.txt | $(BIN)/python$(PYTHON_VERSION)
	$(BIN)/python -m pip install -q --no-compile -c constraints.txt -e ".[test]"
	touch .venv/.runtime $@
