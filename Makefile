PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint client lock

run: .venv/installed
	$(BIN)/recall serve

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes the Python client's routes and types from the OpenAPI document.
client: .venv/installed-dev
	$(BIN)/python clients/python/generate.py

# Pins every dependency for all supported Pythons. Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --quiet --output-file requirements.lock

.venv/installed-dev: EXTRAS := [dev]
.venv/installed-dev: CLIENT := --editable clients/python
.venv/installed .venv/installed-dev: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".$(EXTRAS)" $(CLIENT)
	touch $@
