"""The founding ops' kernels compile for sm_90. compile_cuda.py does the same for the whole catalogue."""

import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

if not all(list(distributions(name=name)) for name in ("numba-cuda", "nvidia-nvvm")):
    pytest.skip("needs numba-cuda[cu13]", allow_module_level=True)

FOUNDING = ["clip", "maximum", "cast", "sequence_slice", "quantile"]
FAULTY_KERNELS = """
import compile_cuda
import numpy as np

backend, runtime = compile_cuda.load_backend()
from optest_backends.numba_cuda.base import forward
from optest_backends.numba_cuda.templates import Elementwise

runtime.KERNELS.clear()
bodies = {
    "bare_literal": lambda x: x * 0.1,
    "builtin_max": lambda x: max(x, x * x),
    "host_only": lambda x: np.linalg.norm(x),
    "sound": lambda x: x * x,
}
kernels = [Elementwise(runtime.device(body), name) for name, body in bodies.items()]
Elementwise(runtime.device(lambda x: x), "unused")
forward("signbit")(lambda x: [kernel(x) for kernel in kernels])
raise SystemExit(compile_cuda.check(backend, runtime, ["signbit"], jobs=1, complete=True))
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parent, capture_output=True, text=True)


@pytest.mark.slow
def test_the_founding_kernels_compile():
    done = python("compile_cuda.py", *FOUNDING)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.splitlines()[-1].split()[0]) >= 2 * len(FOUNDING)


@pytest.mark.slow
def test_each_kind_of_fault_is_reported():
    done = python("-c", FAULTY_KERNELS)
    assert done.returncode == 1
    for fault in (
        "bare_literal[elementwise] (float32): float64 arithmetic",
        "builtin_max[elementwise] (float32): a float max or min",
        "host_only[elementwise] (float32): does not compile",
        "unused[elementwise]: no case launches it",
        "4 of 5 kernels, 4 compilations, 4 faults",
    ):
        assert fault in done.stdout, done.stdout + done.stderr
