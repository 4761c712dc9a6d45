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

# Notebook 6 starts first, and 11 last: it reuses the models and compiled loops of 6.
SPEECH := 06_separation 05_real_speech 04_window_study 07_estimator_family 08_many_talkers 09_ica \
  12_your_estimator 13_feature_domains 11_thesis_to_today
OTHERS := 01_theory_curves 02_ssr_error 03_series_truncation 14_your_recording
JOBS ?= 2

# The last part of a path, in characters that make leaves alone.
label = $(shell path='$(subst ','\'',$(1))'; name=$$(cd -- "$$path" 2>/dev/null && pwd); \
  printf %s "$$(basename -- "$${name:-$$path}" .py)" | LC_ALL=C tr -c 'A-Za-z0-9_.-' _)

# Every run has a directory under build/. Only the default one also updates committed files.
OPTIONS = --corpus="$$CORPUS" --estimators="$$ESTIMATORS"
ifeq ($(LAYOUT),paper)
  RUN := build/paper
  MODE := --paper
else ifneq ($(ESTIMATORS),)
  RUN := build/estimators/$(call label,$(ESTIMATORS))$(if $(CORPUS),-$(call label,$(CORPUS)))
else ifneq ($(CORPUS),)
  RUN := build/corpus/$(call label,$(CORPUS))
  MODE := --speech-only
  OTHERS :=
else
  RUN := build/default
  MODE := --publish
endif
STAMPS := $(RUN)/stamps$(if $(PDF),-pdf)
DONE := $(patsubst %,$(STAMPS)/%.done,$(SPEECH) $(OTHERS))
RUNNER = $(PY) -m gaomix.study.runner
RUN_NOTEBOOK = $(RUNNER) notebook $(OPTIONS) --scheduler="$$SCHEDULER" $(if $(PDF),--pdf)
SUBMAKE_OPTIONS = --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: help setup figures paper update-results notebook demo lab report recognition test test-browser lint bench bench-neural clean FORCE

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
	@$(MAKE) $(SUBMAKE_OPTIONS) $(STAMPS)/00_overview.done

paper: $(SETUP) ## Column-wide PDFs, LaTeX tables and numbers.tex, into build/paper/
	@$(MAKE) --no-print-directory figures LAYOUT=paper
	@cp build/paper/results/numbers.tex build/paper/numbers.tex

update-results: $(SETUP) ## Replace the committed results; with CORPUS, those of NAME=grid or librispeech
	$(if $(ESTIMATORS),$(error the committed results hold only the estimators of the thesis))
	$(if $(CORPUS),$(if $(NAME),,$(error add NAME=grid or NAME=librispeech)))
	@$(MAKE) --no-print-directory figures
	@$(RUNNER) update --output-directory $(RUN) $(if $(CORPUS),--name="$$NAME")
	@$(MAKE) --no-print-directory figures CORPUS=

# Each run also writes a .d file, which ties its stamp to the code it imported and the files it made.
$(STAMPS)/%.done: notebooks/%.ipynb $(RUN)/inputs.txt $(wildcard gaomix/study/runner/*.py) $(SETUP)
	@$(RUN_NOTEBOOK) $< --output-directory $(RUN) --stamp $@ $(MODE)

$(STAMPS)/11_thesis_to_today.done $(STAMPS)/14_your_recording.done: $(wildcard gaomix/separators/neural/weights/*.npz)
$(STAMPS)/00_overview.done: $(STAMPS)/claims.txt
-include $(wildcard $(STAMPS)/*.d)

$(RUN)/inputs.txt: FORCE $(SETUP)
	@$(RUNNER) inputs $(OPTIONS) --output-directory $(RUN)

# This changes when a table that the overview reads appears, changes or goes.
$(STAMPS)/claims.txt: $(DONE) FORCE
	@find results $(RUN)/results \( -name 'claims_*.csv' -o -name 'numbers_*.csv' -o -name speech_corpus.csv \) \
	  -exec cksum {} + | sort > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

notebook: $(SETUP) ## Run NOTEBOOK=05_real_speech PARAMS="pairs=30 window=Hann", into build/custom/
	$(if $(NOTEBOOK),,$(error name one, as in: make notebook NOTEBOOK=05_real_speech PARAMS="pairs=30"))
	@$(RUN_NOTEBOOK) "notebooks/$$(basename -- "$$NOTEBOOK" .ipynb).ipynb" --parameters="$$PARAMS" --output-directory build/custom

demo: $(SETUP) ## Mix two bundled speakers and separate them with one command, into build/demo/
	@$(PY) -m gaomix.study.demo data/speech build/demo

lab: $(SETUP) ## Open working copies of the notebooks, kept in build/lab/, in JupyterLab
	@$(PY) -m gaomix.study.runner.working_copies build/lab
	JUPYTER_PATH="$$($(PY) -c 'import sys; print(sys.prefix)')/share/jupyter" $(PY) -m jupyterlab \
	  --ServerApp.tornado_settings='{"websocket_max_message_size": 1000000000}' \
	  --ServerApp.root_dir=build/lab build/lab/notebooks/00_overview.ipynb $(LAB_OPTIONS)

report: $(SETUP) ## Build the static site from the rendered notebooks, into build/report/
	$(PY) tools/build_report.py build/report

recognition: $(SETUP) $(RUN)/inputs.txt ## Word error rates on CORPUS=<directory>; installs PyTorch
	$(if $(CORPUS),,$(error name a corpus, as in: make recognition CORPUS=librispeech))
	$(INSTALL) --quiet -e ".[recognition]"
	@$(RUN_NOTEBOOK) notebooks/10_recognition.ipynb --parameters="$$PARAMS" --output-directory $(if $(PARAMS),build/custom,$(RUN))

test: $(SETUP) ## Run the tests
	$(PY) -m pytest -n 2 -m "not browser"

test-browser: $(SETUP) ## Move the sliders in a real JupyterLab; needs Chromium on the PATH
	$(PY) -m pytest -m browser

lint: $(SETUP) ## Run ruff, mypy and import-linter
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIN)lint-imports

bench: $(SETUP) ## Time the estimators, the HMM and the command
	$(PY) -m benchmarks.estimators
	$(PY) -m benchmarks.hmm
	$(PY) -m benchmarks.command

bench-neural: $(SETUP) ## Time the neural separator against its peers; installs PyTorch
	$(INSTALL) --quiet --group peers
	$(PY) -m benchmarks.neural

clean: ## Remove the caches and build/, except your working copies in build/lab/
	! test -d build || find build -mindepth 1 -maxdepth 1 -not -name lab -exec rm -rf {} +
	rm -rf dist .mypy_cache .pytest_cache .ruff_cache .import_linter_cache
	find . -name __pycache__ -not -path './.venv/*' -not -path './.uv/*' -prune -exec rm -rf {} +
