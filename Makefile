# Every target sets up .venv first. The package accepts torch 2.11 and later; this one is tested.
TORCH ?= 2.13.0
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench results

demo: .venv/core.stamp
	$(BIN)/sd demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.stamp
	$(BIN)/python -m compileall -q sdcli
	$(BIN)/python -m tests.benchmarks $(ARGS)

results: .venv/dev.stamp
	$(BIN)/python -m tests.studies.generate

.venv/core.stamp: pyproject.toml Makefile
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==$(TORCH)
	$(BIN)/pip install --quiet torch==$(TORCH) --editable .
	touch $@

.venv/dev.stamp: .venv/core.stamp
	$(BIN)/pip install --quiet torch==$(TORCH) --editable '.[dev]'
	touch $@
