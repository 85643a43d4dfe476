PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint train engines targets fuzz dist

demo: $(INSTALLED)
	$(BIN)/phenolens demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The stages call `phenolens`, so the environment must be on the path.
DVC := PATH="$(CURDIR)/$(BIN):$$PATH" DVC_NO_ANALYTICS=1 dvc

train: $(INSTALLED) data
	$(DVC) repro

# Lists TensorRT-RTX, which builds without a GPU, under `engines` in params.yaml.
engines: $(INSTALLED) data
	$(DVC) exp run --set-param 'engines=[tensorrt-rtx]'

data: | $(INSTALLED)
	$(BIN)/phenolens sample data

# Accuracy, speed and memory, on the real photos in $PHENOLENS_TEST_DATA. Fails on a miss.
targets: $(INSTALLED)
	$(if $(ONLY),,$(BIN)/pytest -m target)
	$(BIN)/python -m benchmarks $(ONLY)

# The parsers and the server's routes, on many more random inputs than `test` tries.
fuzz: $(INSTALLED)
	$(BIN)/pytest --hypothesis-profile thorough tests/faults/test_fuzz.py tests/http/test_openapi.py

dist: $(INSTALLED)
	$(BIN)/python -m build --wheel --outdir dist .
	$(BIN)/python -m build --wheel --outdir dist sdk

$(INSTALLED): pyproject.toml dvc.yaml bentofile.yaml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
