PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/unitax demo

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/.installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -e ".[onnx,video,smp,hf,mlflow,wandb,dev]"
	$(BIN)/pip install --no-deps datumaro==1.13.12  # it would hold OpenCV and pandas back
	touch $@ .venv/.installed
