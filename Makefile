PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test test-slow lint bench

run: .venv/run-installed
	$(BIN)/foldwise serve

# Compiling first keeps the test processes from each doing it.
test: .venv/dev-installed
	$(BIN)/foldwise compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: .venv/dev-installed
	$(BIN)/foldwise compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench-installed
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/run-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@

.venv/bench-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,bench]'
	touch $@
