PYTHON ?= python3
BIN = .venv/bin
# To install sooner, pip compiles nothing here, so each module's bytecode must be kept from its first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench soak

demo: .venv/has-tools
	$(BIN)/wearwatch demo

test: .venv/has-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# These two need Mosquitto, and Linux.
bench: .venv/has-dev
	@# As a user's install would be. Some packages hold files for a later Python, which fail.
	@$(BIN)/python -m compileall -qq -j0 agent training export .venv || true
	$(BIN)/python -m benchmarks.agent $(ARGS)

soak: .venv/has-dev
	WEARWATCH_SOAK=1 WEARWATCH_NO_SKIP=1 $(BIN)/pytest -s tests/service/test_soak.py $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; set PYTHON")'
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "installing wearwatch[$*] into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt --editable '.[$*]'
	@touch $@
