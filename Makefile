# Needs only Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := labrc instruments sims protocols gui

.PHONY: demo test lint wheel faults benchmark

demo: .venv/installed
	$(BIN)/labrc run mi-waveforms

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/installed-dev
	$(BIN)/python tests/package/check_install.py

faults: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python -m faults.campaign --faults 200

benchmark: .venv/installed-peers
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("labrc needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: EXTRAS := [all]
.venv/installed-dev: EXTRAS := [dev]
.venv/installed-peers: EXTRAS := [dev,peers]
.venv/installed .venv/installed-dev .venv/installed-peers: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(EXTRAS)"
	$(BIN)/python -m compileall -q $(SOURCES)
	touch $@
