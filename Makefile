PYTHON ?= python3
VENV := $(CURDIR)/.venv
INSTALLED := .venv/installed
# DVC's stages call `python`, so the environment has to come first on the path.
IN_VENV := PATH="$(VENV)/bin:$$PATH"

.PHONY: run install test test-slow test-gpu lint

run: $(INSTALLED)
	@test -e .git || git init --quiet
	$(IN_VENV) dvc repro
	@$(IN_VENV) posterior-gan results

install: $(INSTALLED)

test: $(INSTALLED)
	$(IN_VENV) pytest -n 2

test-slow: $(INSTALLED)
	$(IN_VENV) pytest -n 2 --dist loadfile -m slow

test-gpu: $(INSTALLED)
	$(IN_VENV) pytest tests/test_gpu.py

lint: $(INSTALLED)
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit( \
		"This needs Python 3.14, not %d.%d. Try: make PYTHON=python3.14" % sys.version_info[:2])'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -r requirements.txt
	@touch $@

# `init` leaves out from here.
.PHONY: bench bench-scale bench-review gpu-check study judge agreement

bench: $(INSTALLED)
	@$(IN_VENV) python -m benchmarks.speed

bench-scale: $(INSTALLED)
	@$(IN_VENV) python -m benchmarks.scale

bench-review: $(INSTALLED)
	@$(IN_VENV) python -m benchmarks.review

# It installs nothing, since a GPU host may have no network.
gpu-check:
	@$(IN_VENV) $(PYTHON) -m benchmarks.gpu_check

study: $(INSTALLED)
	$(IN_VENV) python -m study.run
	$(IN_VENV) python -m study.write

judge: $(INSTALLED)
	@$(IN_VENV) python -m study.fitting

agreement: $(INSTALLED)
	@$(IN_VENV) python -m study.agreement
	@$(IN_VENV) python -m study.word_metrics
# To here.
