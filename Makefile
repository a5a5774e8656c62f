PYTHON ?= python3
BIN := .venv/bin
REPORT_OPS ?= clip maximum cast sequence_slice quantile
KERNEL_TESTS := tests/backends tests/corpus tests/specs

.PHONY: report report-all test test-kernels test-all lint gpu bench

# One stamp for each set of extras, so that a target installs only what it needs.
.venv/.with-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

report: .venv/.with-cuda
	$(BIN)/optest run $(REPORT_OPS) --backend numpy --backend numba_cuda -n auto

report-all: .venv/.with-cuda
	$(BIN)/optest run --backend numpy --backend numba_cuda -n auto

test: .venv/.with-test
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow' tests $(addprefix --ignore=,$(KERNEL_TESTS))
	$(BIN)/pytest -n auto -q specs --optest-effort quick --optest-dtype float32,bool,int64

test-kernels: .venv/.with-test
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow' $(KERNEL_TESTS)

test-all: test-kernels
	$(BIN)/pytest -n auto --dist worksteal -m slow tests
	$(BIN)/pytest -n auto -q specs

lint: .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gpu: .venv/.with-cuda13 .venv/.with-torch
	nvidia-smi
	$(BIN)/python -m pip list | grep -i -E '^(numpy|numba|torch|cuda|nvidia)'
	$(BIN)/optest run --backend numba_cuda --backend torch --device cuda --all-cases -n 4

bench: .venv/.with-torch .venv/.with-onnxruntime
	$(BIN)/python benchmarks/run.py
