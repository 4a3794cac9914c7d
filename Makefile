PYTHON ?= python3
BIN := .venv/bin

.PHONY: app demo test lint benchmark

app: .venv/installed-web
	$(BIN)/leastwise app

demo: .venv/installed
	$(BIN)/leastwise fit examples/salaries.csv --predict Years=8

test: .venv/installed-test
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
