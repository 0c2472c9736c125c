PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest bench reference cldr

demo: .venv/has-core
	$(BIN)/trodden demo

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

# The tests again, on the oldest version of each dependency that pyproject.toml allows.
test-oldest: .venv/has-core
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --extra cluster --extra serve --no-deps pyproject.toml > .venv/oldest.txt
	$(BIN)/uv pip install --quiet --python .venv/oldest --constraints .venv/oldest.txt ".[test]"
	.venv/oldest/bin/pytest -n 2 --dist loadfile

# pip compiles an ordinary install. This one is editable, and Python may be set to write no bytecode.
bench: .venv/has-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(ONLY)

reference: .venv/has-core
	$(BIN)/python docs/write_reference.py

cldr: .venv/has-core
	$(BIN)/pip install --quiet --upgrade babel
	$(BIN)/python tools/write_cldr.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
