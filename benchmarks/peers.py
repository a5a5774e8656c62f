"""Each benchmark does one piece of work with optest and with the tool that people use for it today."""

import io
import unittest
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from measure import MIB, command, op_test, peak_mib, seconds

import optest
from optest.backend.discovery import load_backend
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec import catalogue

RNG = np.random.default_rng(0)
# gradcheck needs gigabytes for the quantile case, and minutes.
_PATIENCE = 60


def _ratio(what: str, ours: float, theirs: float, peer: str) -> str:
    return f"{what}: {ours * 1e3:,.1f} ms, {peer} {theirs * 1e3:,.0f} ms, {theirs / ours:,.1f} times faster"


def gradients() -> Iterator[str]:
    import torch

    bounds = {"min": 0.1, "max": 0.7}
    for op, shapes, attrs, function in (
        ("clip", {"x": (8, 16, 8)}, bounds, partial(torch.clamp, **bounds)),
        ("softmax", {"x": (32, 128)}, {}, partial(torch.softmax, dim=-1)),
        ("matmul", {"x": (64, 64), "y": (64, 64)}, {}, torch.matmul),
    ):
        inputs = {name: RNG.random(shape) for name, shape in shapes.items()}
        ours = seconds(partial(op_test(op, inputs, attrs).check_grad, list(inputs), "Out"), 20)
        tensors = [torch.tensor(array, requires_grad=True) for array in inputs.values()]
        yield _ratio(op, ours, seconds(partial(torch.autograd.gradcheck, function, tensors), 2), "gradcheck")


def quantile() -> Iterator[str]:
    work = partial(
        op_test("quantile", {"x": RNG.random((6, 7, 8, 9, 10))}, {"q": 0.5, "axis": 2}).check_grad, "x", "Out"
    )
    ours = seconds(work)
    theirs, memory = command(
        "-c",
        f"import resource, torch; resource.setrlimit(resource.RLIMIT_CPU, ({_PATIENCE}, {_PATIENCE}));"
        "x = torch.rand(6, 7, 8, 9, 10, dtype=torch.float64, requires_grad=True);"
        "torch.autograd.gradcheck(lambda x: torch.quantile(x, 0.5, 2), x)",
        check=False,
    )
    yield _ratio("quantile", ours, theirs, f"gradcheck with its import, stopped at {_PATIENCE} s,")
    yield f"memory: {peak_mib(work):.0f} MiB allocated, gradcheck's process {memory:,.0f} MiB"


def comparison() -> Iterator[str]:
    import torch

    x = RNG.random(10**7, dtype=np.float32)
    want = np.clip(x, 0.1, 0.7)
    work = op_test("clip", {"x": x}, {"min": 0.1, "max": 0.7}, want).check_output
    tensor, expected = torch.from_numpy(x), torch.from_numpy(want)
    theirs = seconds(lambda: torch.testing.assert_close(torch.clamp(tensor, 0.1, 0.7), expected))
    yield _ratio("10^7 float32 elements", seconds(work), theirs, "assert_close")
    yield f"memory: {peak_mib(work) - 2 * x.nbytes / MIB:.1f} MiB beside the kernel's private input and its output"


def small_cases() -> Iterator[str]:
    import onnx.backend.test
    import onnxruntime.backend

    onnxruntime.set_default_logger_severity(4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = onnx.backend.test.BackendTest(onnxruntime.backend).test_cases["OnnxBackendNodeModelTest"]
    ops = ("add", "clip", "matmul", "relu", "softmax", "tanh")
    names = [name for name in dir(tests) if name.endswith("_cpu") and name.split("_")[1] in ops]
    runner = unittest.TextTestRunner(io.StringIO())
    theirs = len(names) / seconds(lambda: runner.run(unittest.TestSuite(map(tests, names))), 3)

    for name in ("numpy", "onnxruntime"):
        backend, records = load_backend(name), []

        def work(backend=backend, records=records):  # type: ignore[no-untyped-def]
            records[:] = [run_check(catalogue.find(op), backend, "float32", "output", Settings()) for op in ops]

        spent = seconds(work, 3)
        ours = sum(record.cases_run for record in records) / spent
        yield f"{name}: {ours:,.0f} cases a second; ONNX's runner {theirs:,.0f}; {ours / theirs:.1f} times"


def first_answer() -> Iterator[str]:
    import torch

    def reference(x, weight):  # type: ignore[no-untyped-def]
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * weight

    def kernel(x, weight):  # type: ignore[no-untyped-def]
        return torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)

    example = [torch.randn(shape, dtype=torch.bfloat16, requires_grad=True) for shape in ((16, 64), (64,))]
    database = "import torch.testing._internal.common_methods_invocations"
    theirs, peer = min(command("-c", database)[0] for _ in range(2)), "importing torch's op database"
    cold = min(command("-m", "optest", "run", "clip", "--effort", "quick")[0] for _ in range(3))
    yield _ratio("optest run clip --effort quick", cold, theirs, peer)
    yield _ratio(
        "optest.check of rms_norm", seconds(partial(optest.check, kernel, reference, example), 2), theirs, peer
    )
