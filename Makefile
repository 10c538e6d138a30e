PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/qwise demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 -rs

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Runs every benchmark, or those named: make bench ONLY=q_learning
bench: .venv-bench/.installed
	.venv-bench/bin/python benchmarks/run.py $(ONLY)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -q -e ".[dev,cluster,deep]"
	touch $@

# The peers get an environment of their own, so that they hold nothing of ours back.
.venv-bench/.installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q -e ".[cluster,deep]" -r benchmarks/requirements.txt
	touch $@
