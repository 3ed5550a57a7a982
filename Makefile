# Every target sets up what it needs, in .venv.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PINS := pyproject.toml constraints.txt

.PHONY: run test test-slow lint bench setup-all

run: .venv/run.ready
	$(BIN)/paraguard run experiment=quickstart

test: .venv/dev.ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: setup-all
	$(BIN)/pytest -m slow

lint: .venv/dev.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: setup-all
	$(BIN)/python benchmarks/run.py $(ONLY)

# With torch and transformers, which the local models are checked against.
setup-all: .venv/all.ready

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "paraguard needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=PATH"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/run.ready: $(PINS) | $(BIN)/python
	$(INSTALL) --editable '.[openvino,report]'
	@touch $@

.venv/dev.ready: $(PINS) | $(BIN)/python
	$(INSTALL) --editable '.[dev]' ./examples/paraguard-plain-words
	@touch $@ .venv/run.ready

.venv/all.ready: .venv/dev.ready
	$(INSTALL) --editable '.[convert]' 'transformers[serving]'
	@touch $@
