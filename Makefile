# Each target installs what it needs into .venv. STUDY=path names a study other than the default.

# uv finds or downloads the Python of .python-version. Without a uv on PATH, one is installed here.
PYTHON ?= python3
LOCAL_UV := $(CURDIR)/.uv/bin/uv
UV := $(or $(shell command -v uv),$(LOCAL_UV))
BIN := .venv/bin
INSTALL_OPTIONS := --quiet --compile-bytecode --constraints constraints.txt
INSTALL := "$(UV)" pip install $(INSTALL_OPTIONS) --python $(BIN)/python
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
STUDY_FILE := $(if $(STUDY),"$(STUDY)")

.PHONY: run ui install test test-slow bench lint extras uv

run: extras
	$(BIN)/rtt run $(STUDY_FILE)

ui: extras
	$(BIN)/rtt ui $(STUDY_FILE) $(if $(PORT),--port $(PORT))

# Installs the `rtt` command for use in any directory. EXTRAS=ray adds that extra.
install: uv
	@echo "Installing rtt; the first time takes a few minutes."
	"$(UV)" tool install $(INSTALL_OPTIONS) --python $$(cat .python-version) \
		--reinstall-package rtt-assets ".$(if $(EXTRAS),[$(EXTRAS)])"
	@echo "Installed $$("$(UV)" tool dir --bin)/rtt. Add its directory to PATH if it is not there."

test: .venv/dev
	$(PYTEST) -m "not slow"

# A live Dagster UI, killed runs, a run with no network, a Ray cluster, and the larger studies.
test-slow: .venv/dev
	$(PYTEST) -m slow

# BENCH="chains rules" runs only those. OPEN_I=path spares the download of the reports.
bench: .venv/dev .venv/inspect/done
	$(BIN)/python -m bench $(BENCH)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the extras that the study needs.
extras: .venv/core
	@for extra in $$($(BIN)/python -m rtt_assets.study.extras $(STUDY_FILE)); do \
		$(MAKE) --no-print-directory --silent .venv/$$extra || exit; done

# In this directory, a version manager would reject `python3` unless it has .python-version's.
uv:
	@[ -x "$(UV)" ] || { cd / && $(PYTHON) -m venv "$(CURDIR)/.uv" && \
		"$(CURDIR)/.uv/bin/pip" install --quiet --disable-pip-version-check \
			$$(grep '^uv==' "$(CURDIR)/constraints.txt"); }

# An environment of another Python version is replaced.
.venv/interpreter: .python-version | uv
	"$(UV)" venv --quiet --clear .venv
	@touch $@

.venv/core: pyproject.toml constraints.txt .venv/interpreter
	@echo "Installing packages into .venv; the first time takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt .venv/interpreter
	@echo "Installing packages into .venv; the first time takes a few minutes."
	$(INSTALL) --editable ".[dev,ray]"
	@touch $@ .venv/core .venv/ray

.venv/ray: pyproject.toml constraints.txt .venv/interpreter
	$(INSTALL) --editable ".[ray]"
	@touch $@

# Inspect AI gets an environment of its own, so that its requirements cannot move our pins.
.venv/inspect/done: .venv/interpreter
	"$(UV)" venv --quiet --clear $(@D)
	"$(UV)" pip install --quiet --compile-bytecode --python $(@D) inspect-ai==0.3.299 openai==3.80.0
	@touch $@
