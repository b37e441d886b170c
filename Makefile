PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# An environment with only the wheel and NumPy, which is all that `Predictor` needs.
BARE := $(VENV)/bare
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find rust -name '*.rs' -o -name Cargo.toml)
# Makes cargo share maturin's interpreter, so that neither rebuilds after the other.
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test lint docs dist bench-setup

demo: $(VENV)/.built
	$(BIN)/rarekin demo

test: $(VENV)/.built $(VENV)/.group-test $(BARE)/.built
	cargo test --locked -p rarekin-core
	OMP_NUM_THREADS=1 RAREKIN_BARE_PYTHON=$(abspath $(BARE))/bin/python $(BIN)/pytest -q -n auto

lint: $(VENV)/.built $(VENV)/.group-lint
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.built $(VENV)/.group-docs
	$(BIN)/sphinx-build -q -W --keep-going docs docs/_build

# The wheel is built from the source distribution, which proves that one complete.
dist: $(VENV)/.created
	$(BIN)/maturin build --release --sdist --out dist

bench-setup: $(VENV)/.built $(VENV)/.group-bench

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade 'pip>=25.1' 'maturin>=1.9.4,<2'
	touch $@

$(VENV)/.built: $(VENV)/.created $(SOURCES)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pip install -q --no-build-isolation -e '.[cli,plot]'
	touch $@

$(BARE)/.built: $(VENV)/.built $(shell find python -name '*.py')
	rm -rf $(BARE)
	$(PYTHON) -m venv --without-pip $(BARE)
	$(BIN)/maturin build -q --release --out $(BARE)/wheel
	$(BIN)/pip --python $(BARE)/bin/python install -q --no-deps numpy $(BARE)/wheel/*.whl
	touch $@

$(VENV)/.group-%: $(VENV)/.created pyproject.toml
	$(BIN)/pip install -q --group $*
	touch $@
