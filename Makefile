PYTHON ?= python3
BIN := .venv/bin
SOURCE := crawlpolicy spiders middlewares pipelines

# Most of what the tests' libraries hold is never imported, so it is compiled only on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint check format bench bytecode

demo: bytecode  ## Crawl the bundled site on loopback: map, warm, sync and search it
	@$(BIN)/crawlpolicy demo

test: .venv/.dev bytecode  ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest $(ARGS)

check: lint test  ## All that CI runs

lint: .venv/.dev  ## The formatter's check, the linter, the import rules and the types
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: .venv/.dev  ## Format the code and apply the linter's safe fixes
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: bytecode .venv/.crawlee  ## Time whole crawls beside other crawlers; ARGS goes to the benchmark
	$(BIN)/python -m benchmarks $(ARGS)

# Where PYTHONDONTWRITEBYTECODE is set, every process would otherwise compile the source anew.
bytecode: .venv/.installed
	@$(BIN)/python -m compileall -q $(SOURCE)

.venv/.installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("crawlpolicy needs Python 3.11 or later; name one with PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.installed
	$(BIN)/pip install --quiet --no-compile -r requirements-dev.txt
	@touch $@

.venv/.crawlee: .venv/.installed
	$(PYTHON) -m venv .venv/crawlee
	.venv/crawlee/bin/pip install --quiet 'crawlee[parsel]==1.11.0'
	@touch $@
