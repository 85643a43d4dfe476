PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint targets dist

demo: $(INSTALLED)
	$(BIN)/phenolens demo

test: lint
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Accuracy, speed and memory, on the real photos in $PHENOLENS_TEST_DATA. Fails on a miss.
targets: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

dist: $(INSTALLED)
	$(BIN)/python -m build --wheel --outdir dist .
	$(BIN)/python -m build --wheel --outdir dist sdk

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
