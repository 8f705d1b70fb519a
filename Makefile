PYTHON ?= python3
VENV ?= .venv
# What takes long by its nature has a target of its own.
SLOW = slow or papers or notebooks
# Idle OpenMP and BLAS threads would spin, and take the cores from the other tests.
PYTEST = OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(VENV)/bin/python -m pytest -n 2 --dist loadfile

.PHONY: demo install test test-slow lint docs

demo: $(VENV)/.run ## Set up, choose a model for digits into choice/, then compare four ensembles into dgse-results/
	$(VENV)/bin/dgse choose digits --out choice
	$(VENV)/bin/dgse sweep digits --methods single,bagging,ova,subclass_equidistant --folds 3

install: $(VENV)/.develop ## Set up for development

test: install ## Set up, then run the tests
	$(PYTEST) -m "not ($(SLOW))"

test-slow: install ## Run the slow tests, the notebooks and, if their data is here, the papers' experiments
	$(PYTEST) -m "$(SLOW)"

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

docs: install ## Build the manual into site/, and check its links
	$(VENV)/bin/mkdocs build --strict

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.develop: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable ".[docs,lint,test]"
	touch $@ $(VENV)/.run

include deploy/deploy.mk
