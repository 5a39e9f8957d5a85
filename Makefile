PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
INSTALL := $(BIN)/python $(PIP) --editable
TEXT ?= A dog runs on the beach.
export TEXT
# Tests start hundreds of commands, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE
SCALE ?= quick
LOWEST ?= .venv-lowest
PARALLEL := --numprocesses auto --maxprocesses 8 --dist worksteal

.PHONY: run serve test slow peers lowest lint bench gpu

run: .venv/installed
	@$(BIN)/zoo run --model transformer --search beam -- "$$TEXT"

serve: .venv/installed-serve
	$(BIN)/zoo serve $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest $(PARALLEL) -m "not peers and not slow"

slow: .venv/installed-test
	$(BIN)/pytest $(PARALLEL) -m "slow and not peers"

peers: .venv/installed-test
	$(BIN)/pytest -m peers

# The tests, with every dependency but PyTorch at the lowest version that pyproject.toml allows.
lowest:
	$(PYTHON) .ci/lowest.py $(LOWEST)
	$(LOWEST)/bin/pytest $(PARALLEL) $(ARGS)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench $(if $(filter training_peers,$(or $(SUITE),training_peers)),.venv-joeynmt/installed)
	PYTHON=$(BIN)/python SCALE=$(SCALE) SUITE="$(SUITE)" benchmarks/run.sh $(ARGS)

gpu: .venv/installed-test .venv/installed-bench
	PYTHON=$(BIN)/python SCALE=$(SCALE) SUITE="$(SUITE)" benchmarks/gpu.sh $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

# One stamp for each extra of pyproject.toml.
.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ .venv/installed

# JoeyNMT needs an older SentencePiece, so it has an environment of its own, which borrows the rest from .venv.
SITE := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
.venv-joeynmt/installed: benchmarks/joeynmt-requirements.txt | .venv/installed-bench
	$(BIN)/python -m venv .venv-joeynmt
	$(BIN)/python $(SITE) > "$$(.venv-joeynmt/bin/python $(SITE))/borrowed.pth"
	.venv-joeynmt/bin/python $(PIP) --requirement $<
	.venv-joeynmt/bin/python $(PIP) --no-deps joeynmt==2.3.0
	@touch $@
