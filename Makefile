PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test test-long lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src workers service
	touch $@

demo: install
	$(BIN)/gaitid demo

test: install
	$(BIN)/pytest -m 'not long'

# The console in Chromium, training, the longer drills, and the real data that GAITID_DATA names.
test-long: install
	$(BIN)/pytest -m long --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# About an hour. Nothing else should be running. The H.264 cases need ffmpeg.
bench: export OPENBLAS_NUM_THREADS = 1
bench: install
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.visitors
	for case in 1 48 96 128-quarter 200-quarter 64-quarter-h264 rigs idle; do $(BIN)/python -m benchmarks.load $$case || exit; done
