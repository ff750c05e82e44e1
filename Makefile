PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
LOWEST := .venv-lowest

.PHONY: demo test test-firefox test-lowest lint

demo: .venv/installed
	$(BIN)/moim demo

# Idle threads sleep at once, and a third worker fills the waits for browsers and servers.
test: export OPENBLAS_THREAD_TIMEOUT := 4
test: export OMP_WAIT_POLICY := passive
test: .venv/installed
	$(BIN)/python -m compileall -q src  # many tests start Python, which may be set to keep no bytecode
	$(BIN)/pytest --numprocesses 3 --dist loadfile

# The workbench in the system's Firefox, which later releases of Playwright cannot drive.
test-firefox: .venv/installed
	$(BIN)/python -m pip install --quiet --upgrade --target .venv/firefox "playwright<1.65"
	MOIM_BROWSER=firefox PYTHONPATH=.venv/firefox $(BIN)/pytest tests/workbench

# The demo and a quick part of the tests, on the oldest versions that pyproject.toml allows.
test-lowest: export NUMBA_CACHE_DIR := $(CURDIR)/$(LOWEST)/numba
test-lowest: $(LOWEST)/installed
	rm -rf $(LOWEST)/demo
	$(LOWEST)/bin/moim demo -o $(LOWEST)/demo
	$(LOWEST)/bin/pytest -q --numprocesses 2 --dist loadfile tests/tables tests/core tests/cluster
	$(LOWEST)/bin/pytest -q tests -k "version_1 or version_2"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --quiet --requirement $(LOWEST)/floors.txt --editable ".[dev]"
	touch $@
