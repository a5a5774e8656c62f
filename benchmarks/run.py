"""Measures optest beside its peers, in CPU time. `python benchmarks/run.py [NAME ...]` runs some or all."""

import os
import sys

# Before NumPy loads: idle BLAS threads spin, and would be counted as work.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")
# An installed package has its bytecode, so a checkout must be allowed to write its own.
os.environ["PYTHONDONTWRITEBYTECODE"] = ""

import large
import peers
import scaling

BENCHMARKS = {
    "large-cases": large.beside_a_peer,
    "growth": large.growth,
    "under-a-cap": large.under_a_cap,
    "gradients": peers.gradients,
    "quantile": peers.quantile,
    "comparison": peers.comparison,
    "small-cases": peers.small_cases,
    "first-answer": peers.first_answer,
    "catalogue": scaling.catalogue,
    "second-backend": scaling.second_backend,
    "more-specs": scaling.more_specs,
    "larger-tensors": scaling.larger_tensors,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        for line in BENCHMARKS[name]():
            print(f"{name:15} {line}", flush=True)
