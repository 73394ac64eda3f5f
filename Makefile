PYTHON ?= python3
VENV ?= .venv
export VIRTUAL_ENV := $(abspath $(VENV))
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)

.PHONY: test lint build bench

test: lint
	cargo test --locked --package cohortree-core
	pytest

lint: build
	ruff check
	ruff format --check
	mypy
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings

build: $(VENV)/.ready
	maturin develop --release

bench: build
	pip install --quiet --group bench
	python benches/run.py $(CASES)

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	$(VENV)/bin/python -m pip install --quiet --group test
	touch $@
