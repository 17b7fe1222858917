PYTHON ?= python3
BIN := .venv/bin
READY := .venv/tests.lock
# A task is text, so make must not expand it.
override TASK := $(value TASK)
export TASK

.PHONY: demo quick test lint test-live fuzz soak bench mutate corpus docs lock

demo: .venv/requirements.lock  ## One whole delegation against the simulator; with TASK=..., against the real agy
	@$(BIN)/python -m tests.tools.demo

# The rules, the parsers, the docs, and each main job once through the real command.
QUICK := tests/machine/test_rules.py tests/machine/test_verdict.py tests/machine/job/test_walk.py tests/agy tests/checks \
	tests/jobs/test_composition.py tests/jobs/test_lines.py tests/project/test_docs.py tests/e2e/test_apply.py

quick: $(READY)  ## The tests to run between edits
	$(BIN)/python -m pytest -q -n auto $(QUICK) $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -q -n auto $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports --no-cache
	shellcheck scripts/*.sh .ci/run .ci/stages .ci/install .ci/on-* .ci/parts/*

test-live: $(READY)  ## Spends a few of your agy tokens
	$(BIN)/python -m pytest -q -m live

fuzz soak bench mutate corpus: $(READY)
	$(BIN)/python -m tests.tools.$@ $(ARGS)

docs: $(READY)  ## Needs Graphviz
	$(BIN)/python -m tests.tools.machine_page
	$(BIN)/python -m tests.tools.job_machine_page
	$(BIN)/python -m tests.tools.reference_page
	$(BIN)/python -m tests.tools.walkthrough_page
	$(BIN)/python -m tests.tools.codex_skill

lock: $(READY)
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --group dev --extra mcp \
		-c requirements.lock -o tests/requirements.lock
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra mcp \
		-c tests/requirements.lock -o scripts/mcp.lock

.venv/requirements.lock: requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed; set PYTHON.")'
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install -q --disable-pip-version-check -r requirements.lock
	@cp requirements.lock $@

$(READY): .venv/requirements.lock tests/requirements.lock
	@$(BIN)/python -m pip install -q --disable-pip-version-check -r tests/requirements.lock
	@cp tests/requirements.lock $@
