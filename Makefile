PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
READY := $(VENV)/.ready

.PHONY: setup demo test lint test-slow test-frameworks test-install speed

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@echo "Setting up $(VENV); the first time takes a few minutes."
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP) torch==2.13.0
	$(PIP) --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/dominoes-rl train

# Two processes share the cores, so a thread that waits must not spin.
test: $(READY)
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Calibration, longer learning, more lessons and screens, runs killed at random, and Numba's bounds checks.
test-slow: $(READY)
	$(BIN)/pytest -m slow --ignore tests/cluster/test_cluster.py --ignore tests/test_install.py

# Tianshou, TorchRL and RLlib, each in an environment of its own, then a two-node Ray cluster on loopback.
test-frameworks: $(READY)
	for name in tianshou torchrl rllib; do PYTHON=$(PYTHON) sh examples/run.sh $$name || exit 1; done
	$(PIP) --editable ".[ray]"
	$(BIN)/pytest -m slow tests/cluster/test_cluster.py

# The wheel, the source package and a git URL in a clean environment, and the lowest versions declared.
test-install: $(READY)
	$(BIN)/pytest -m slow tests/test_install.py

speed: $(READY)
	$(PIP) --editable ".[peers]"
	$(BIN)/python benchmarks/speed.py
