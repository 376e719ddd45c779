PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench bench-full commands reference

demo: .venv/.product
	$(BIN)/pcbm demo --route audit

test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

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

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/.development: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/.product
