# `make help` lists the targets. Paths here are relative, so the checkout may lie anywhere.
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules
unexport PYTHONDONTWRITEBYTECODE

# What users type reaches the recipes through the environment, where it stays text.
$(foreach name,CORPUS ESTIMATORS NAME PARAMS NOTEBOOK SCHEDULER,\
  $(eval override $(name) := $$(value $(name)))$(eval export $(name)))

PYTHON ?= python3
UV := .uv/bin/uv
ifeq ($(ENV),active)
  BIN :=
  PY := python
  SETUP :=
  INSTALL := python -m pip install
else
  BIN := .venv/bin/
  PY := $(BIN)python
  SETUP := .venv/.synced
  INSTALL := $(UV) pip install --python $(PY)
endif

# The slowest notebooks start first. Notebook 11 comes late: it reuses the models of 6.
SPEECH := 06_separation 13_feature_domains 05_real_speech 08_many_talkers \
  04_window_study 15_casa 11_thesis_to_today 07_estimator_family 09_ica 12_your_estimator
OTHERS := 01_theory_curves 14_your_recording 02_ssr_error 03_series_truncation
NOTEBOOKS = $(SPEECH) $(if $(CORPUS),$(if $(ESTIMATORS),$(OTHERS)),$(OTHERS))
JOBS ?= 2

# The runner chooses each run's directory under build/, and skips what is up to date there.
RUNNER = $(PY) -m gaomix.study.runner
OPTIONS = --corpus="$$CORPUS" --estimators="$$ESTIMATORS" --scheduler="$$SCHEDULER" $(if $(PDF),--pdf)

.PHONY: help setup figures paper update-results check-results notebook demo lab report recognition \
  test test-browser lint bench bench-neural clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' Makefile
	@echo "Options: CORPUS=<directory>, grid or librispeech; ESTIMATORS=<file.py>; PDF=1; JOBS=2;"
	@echo "  SCHEDULER=<Dask address>; ENV=active to use the active Python environment in place of .venv"

setup: $(SETUP) ## Build .venv (every other target does this when needed)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "gaomix needs Python 3.15 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv

.venv/.synced: pyproject.toml requirements.lock | $(UV)
	$(UV) venv --quiet --allow-existing --python .uv/bin/python .venv
	$(INSTALL) --quiet -r requirements.lock -e .
	@touch $@

figures: $(SETUP) ## Run the notebooks that are out of date; with CORPUS or ESTIMATORS, into build/
	@$(RUNNER) figures $(OPTIONS) --jobs=$(JOBS) $(NOTEBOOKS)

paper: $(SETUP) ## Column-wide PDFs, LaTeX tables and numbers.tex, into build/paper/
	@$(RUNNER) figures $(OPTIONS) --jobs=$(JOBS) --paper $(SPEECH) $(OTHERS)

update-results: $(SETUP) ## Replace the committed results; with CORPUS, those of NAME=grid or librispeech
	$(if $(ESTIMATORS),$(error the committed results hold only the estimators of the thesis))
	$(if $(CORPUS),$(if $(NAME),,$(error add NAME=grid or NAME=librispeech)))
	@$(RUNNER) update $(OPTIONS) --jobs=$(JOBS) $(if $(CORPUS),--name="$$NAME") $(or $(ONLY),$(NOTEBOOKS))
	@$(MAKE) --no-print-directory figures CORPUS=

check-results: $(SETUP) ## Fail if a committed result or a generated table is stale
	@$(PY) tools/check_results.py

notebook: $(SETUP) ## Run NOTEBOOK=05_real_speech PARAMS="pairs=30 window=Hann", into build/custom/
	$(if $(NOTEBOOK),,$(error name one, as in: make notebook NOTEBOOK=05_real_speech PARAMS="pairs=30"))
	@$(RUNNER) notebook $(OPTIONS) --parameters="$$PARAMS" --output-directory=build/custom -- "$$NOTEBOOK"

demo: $(SETUP) ## Mix two bundled speakers and separate them with one command, into build/demo/
	@$(PY) -m gaomix.study.demo data/speech build/demo

lab: $(SETUP) ## Open working copies of the notebooks, kept in build/lab/, in JupyterLab
	@$(PY) -m gaomix.study.runner.working_copies build/lab
	JUPYTER_PATH="$$($(PY) -c 'import sys; print(sys.prefix)')/share/jupyter" $(PY) -m jupyterlab \
	  --ServerApp.tornado_settings='{"websocket_max_message_size": 1000000000}' \
	  --ServerApp.root_dir=build/lab build/lab/notebooks/00_overview.ipynb $(LAB_OPTIONS)

report: $(SETUP) ## Build the static site from the rendered notebooks, into build/report/
	$(PY) tools/build_report.py build/report

recognition: $(SETUP) ## Word error rates on CORPUS=<directory>; installs PyTorch
	$(if $(CORPUS),,$(error name a corpus, as in: make recognition CORPUS=librispeech))
	$(INSTALL) --quiet -e ".[recognition]"
	@$(RUNNER) notebook $(OPTIONS) --parameters="$$PARAMS" $(if $(PARAMS),--output-directory=build/custom) 10_recognition

test: $(SETUP) ## Run the tests
	OPENBLAS_NUM_THREADS=1 $(PY) -m pytest -n 2 --dist worksteal -m "not browser"

test-browser: $(SETUP) ## Move the sliders in a real JupyterLab; needs Chromium on the PATH
	$(PY) -m pytest -m browser

lint: $(SETUP) ## Run ruff, mypy and import-linter
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIN)lint-imports

bench: $(SETUP) ## Time the estimators, the HMM, CASA and the command
	$(PY) -m benchmarks.estimators
	$(PY) -m benchmarks.hmm
	$(PY) -m benchmarks.casa
	$(PY) -m benchmarks.command

bench-neural: $(SETUP) ## Time the neural separator against its peers; installs PyTorch
	$(INSTALL) --quiet --group peers
	$(PY) -m benchmarks.neural

clean: ## Remove the caches and what the defaults made in build/; your own results stay
	rm -rf build/cache build/default build/demo build/report build/lib build/bdist.*
	rm -rf dist .mypy_cache .pytest_cache .ruff_cache .import_linter_cache
	find . -name __pycache__ -not -path './.venv/*' -not -path './.uv/*' -prune -exec rm -rf {} +
