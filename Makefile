PYTHON ?= python3
BIN := .venv/bin
REPORT_OPS ?= clip maximum cast sequence_slice quantile
KERNEL_TESTS := tests/backends tests/corpus tests/specs
GPU_RUN = $(BIN)/optest run --effort quick --device cuda -n $(GPU_WORKERS)
GPU_WORKERS ?= 8

.PHONY: report report-all test test-kernels test-all lint bench gpu gpu-checks gpu-catalogue gpu-cupy gpu-triton

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each set of extras, so that a target installs only what it needs.
.venv/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

# numba-cuda has no wheel for macOS, or for the newest Python. The rest must work without it.
.venv/.tried-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --only-binary numba-cuda,numba,llvmlite --editable '.[$*]' \
		|| $(BIN)/python -m pip install --quiet --editable .
	touch $@

HAS_CUDA = $(shell $(BIN)/python -c 'from importlib.util import find_spec; print("yes" if find_spec("numba_cuda") else "")')
BACKENDS = --backend numpy $(if $(HAS_CUDA),--backend numba_cuda)
NOTE = $(if $(HAS_CUDA),,@echo "numba-cuda could not be installed here, so this ran on numpy alone.")

report: .venv/.tried-cuda
	$(BIN)/optest run $(REPORT_OPS) $(BACKENDS) -n auto
	$(NOTE)

report-all: .venv/.tried-cuda
	$(BIN)/optest run $(BACKENDS) -n auto
	$(NOTE)

test: .venv/.with-test
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow' tests $(addprefix --ignore=,$(KERNEL_TESTS))
	$(BIN)/pytest -n auto -q specs --optest-effort quick --optest-dtype float32,bool,int64
	@echo "This ran on numpy alone, and needs no numba-cuda. make test-kernels tests the other backends."

test-kernels: .venv/.with-test .venv/.tried-cuda13
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow' $(KERNEL_TESTS)

test-all: test-kernels
	$(BIN)/pytest -n auto --dist worksteal -m slow tests
	$(BIN)/pytest -n auto -q specs

lint: .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gpu: | $(BIN)/python
	nvidia-smi
	$(BIN)/python -m pip install --quiet --constraint .ci/constraints.txt --editable '.[cuda13,triton]' cupy-cuda13x
	$(MAKE) gpu-checks

# With BIN=/some/env/bin, this uses an environment as it is. Each part runs whatever the others found.
gpu-checks:
	$(BIN)/python -m pip list | grep -i -E '^(numpy|numba|torch|triton|cupy|cuda|nvidia)'
	$(MAKE) --keep-going gpu-catalogue gpu-cupy gpu-triton

gpu-catalogue:
	$(GPU_RUN) --backend numba_cuda --backend torch --dtype float32,bfloat16,int64,bool --report reports/gpu

gpu-cupy: GPU_WORKERS = 1
gpu-cupy:
	$(GPU_RUN) add where tanh permute_dims --backend tests/backends/cupy_kernels.py --dtype float32,int64 \
		--check output,grad --report reports/gpu-cupy

gpu-triton:
	$(BIN)/pytest examples/triton_kernel --optest-effort quick --optest-report reports/gpu-triton

bench: .venv/.with-torch .venv/.with-onnxruntime
	$(BIN)/python benchmarks/run.py
