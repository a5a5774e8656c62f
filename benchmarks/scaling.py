"""The whole catalogue, and how time and memory grow with the work."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import command, op_test, peak_mib, seconds

from optest.spec.catalogue import bundled

_RUN = ("-m", "optest", "run")


def catalogue() -> Iterator[str]:
    for check in ("output,error", "grad"):
        spent, memory = command(*_RUN, "--check", check)
        yield f"{check}: {spent:.0f} s, {memory:.0f} MiB"


def second_backend() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        twin = Path(folder, "twin.py")
        twin.write_text(
            "import copy, optest_backends.numpy as n\nbackend = copy.copy(n.backend)\nbackend.name = 'twin'\n"
        )
        run = (*_RUN, "softmax", "matmul", "layer_norm", "quantile", "--backend", "numpy")
        one, two = command(*run)[0], command(*run, "--backend", str(twin))[0]
    yield f"one backend {one:.1f} s; the same kernels as a second add {two - one:.1f} s"


def more_specs() -> Iterator[str]:
    for count in (len(bundled()), 10 * len(bundled())):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                Path(folder, f"op{number}.yaml").write_text(f"op: op{number}\ninputs: [x]\nreference: np.abs(x)\n")
            kernels = Path(folder, "kernels.py")
            kernels.write_text(
                "import numpy, optest\nbackend = optest.Backend('mine')\n"
                f"for number in range({count}): backend.kernel(f'op{{number}}')(numpy.abs)\n"
            )
            spent, memory = command(*_RUN, folder, "--backend", str(kernels), "--dtype", "float32")
        yield f"{count:,} specs: {spent:.1f} s, {memory:.0f} MiB"


def larger_tensors() -> Iterator[str]:
    for rows in (32, 320, 3200):
        test = op_test("softmax", {"x": np.random.default_rng(0).random((rows, 64))}, {})
        work = partial(test.check_grad, "x", "Out")
        yield f"softmax's gradient at ({rows}, 64): {seconds(work) * 1e3:.1f} ms, {peak_mib(work):.1f} MiB"
