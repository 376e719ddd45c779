PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
# On Linux, PyPI's torch brings 5 GB of CUDA. Without a GPU the CPU build is taken from here, unless this is empty.
CPU_TORCH ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test test-quick lint bench bench-full commands reference

demo: .venv/.product
	$(BIN)/pcbm demo --route audit

test: lint
	$(PYTEST)

test-quick: .venv/.development
	$(PYTEST) -m "not slow and not hub"

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.development
	$(BIN)/python -m benchmarks

bench-full: .venv/.development
	$(BIN)/python -m benchmarks --full

commands: .venv/.development
	$(BIN)/python -m tests.command_reference > docs/commands.md

reference: .venv/.development
	$(BIN)/python -m tests.api_reference > docs/reference.md

# pip's other indexes and links are switched off for the CPU build, so that both packages come from one place or neither.
$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@if [ -n "$(CPU_TORCH)" ] && [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		env -u PIP_EXTRA_INDEX_URL -u PIP_FIND_LINKS PIP_CONFIG_FILE=/dev/null \
		$(BIN)/pip install --quiet --retries 0 --timeout 10 --index-url $(CPU_TORCH) torch torchvision 2>/dev/null \
		|| echo "The CPU build of torch is out of reach, so the larger one from PyPI will be installed."; \
	fi

# An index can offer a special build of torch without its torchvision. The plain builds of both then replace the pair.
PLAIN_BUILDS := from importlib.metadata import version; print(*(n + "===" + version(n).split("+")[0] for n in ("torch", "torchvision")))
MATCH_BUILDS := $(BIN)/python -c 'import torchvision' 2>/dev/null || $(BIN)/pip install $$($(BIN)/python -c '$(PLAIN_BUILDS)')

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	@$(MATCH_BUILDS)
	touch $@

.venv/.development: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	@$(MATCH_BUILDS)
	touch $@ .venv/.product
