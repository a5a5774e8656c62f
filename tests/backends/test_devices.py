"""The bundled backends on stand-ins that behave as GPUs are documented to: TF32 by default, and several to choose."""

from types import SimpleNamespace

import numpy as np
import pytest

import optest
from optest.errors import UsageError
from optest.runner import machine

MANTISSA_BITS_THAT_TF32_DROPS = 13


def in_tf32(array):
    return (array.view(np.int32) & -(1 << MANTISSA_BITS_THAT_TF32_DROPS)).view(np.float32)


def statuses(op, backend, case, dtype="float32", checks=("output", "grad")):
    return [record.status for record in optest.run(op, backend, dtypes=dtype, checks=checks, case=case).records]


@pytest.fixture
def torch():
    """It reads torch's own settings at each product, as cuDNN and cuBLAS are told to on Ampere and later."""
    torch = pytest.importorskip("torch")
    from torch.utils._python_dispatch import TorchDispatchMode

    def narrowed(value):
        is_float32 = isinstance(value, torch.Tensor) and value.dtype == torch.float32
        return torch.from_numpy(in_tf32(value.detach().numpy())) if is_float32 else value

    class Ampere(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            name, cublas = function.__name__.partition(".")[0], torch.backends.cuda.matmul
            if name.startswith("convolution") and torch.backends.cudnn.conv.fp32_precision == "tf32":
                args = [narrowed(each) for each in args]
            if name == "mm" and args[0].dtype == torch.float16 and cublas.allow_fp16_reduced_precision_reduction:
                return sum(map(function, args[0].split(1, 1), args[1].split(1, 0)))
            return function(*args, **(kwargs or {}))

    with Ampere():
        yield torch


def test_torch_convolves_in_float32_and_a_backend_beside_it_keeps_tf32(torch):
    from optest_backends.torch import backend

    mine = optest.Backend("mine", arrays="torch")
    mine.kernel("conv1d")(torch.nn.functional.conv1d)
    assert statuses("conv1d", backend, "padded_without_bias") == ["passed", "passed"]
    assert statuses("conv1d", mine, "padded_without_bias") == ["failed", "failed"]


def test_torch_keeps_the_partial_sums_of_a_half_product_in_float32(torch):
    from optest_backends.torch import backend

    def sum_of_ones():
        ones = torch.ones(1, 2050, dtype=torch.float16)
        return (ones @ ones.T).item()

    with backend._arrays.on_device():
        assert sum_of_ones() == 2050
    assert sum_of_ones() == 2048


def test_onnxruntime_multiplies_in_float32_on_cuda(monkeypatch):
    runtime = pytest.importorskip("optest_backends.onnxruntime.runtime")

    class OnAmpere(runtime.onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **others):
            [(_, self.asked)] = providers
            super().__init__(model, providers=["CPUExecutionProvider"])

        def run(self, outputs, feeds):
            use_tf32 = self.asked.get("use_tf32", "1") == "1"
            return super().run(outputs, {name: in_tf32(each) if use_tf32 else each for name, each in feeds.items()})

    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", OnAmpere)
    monkeypatch.setattr(runtime, "_session", runtime._session.__wrapped__)
    x = np.float32([[1 + 2**-20]])
    assert runtime.run("cuda", "MatMul", [x, np.float32([[1]])], 1, {})[0] == x != in_tf32(x)


@pytest.mark.parametrize("name", ["backend", "static"])
def test_paddle_has_tf32_off_during_a_call_and_as_it_was_after_one_that_raises(name):
    backend = getattr(pytest.importorskip("optest_backends.paddle"), name)
    from paddle.base import core

    core.set_cudnn_switch(True)
    with pytest.raises(ZeroDivisionError), backend._arrays.on_device():
        assert (core.get_cudnn_switch(), core.get_cublas_switch()) == (False, False)
        raise ZeroDivisionError
    assert core.get_cudnn_switch()


def test_four_jax_workers_fit_on_two_gpus(monkeypatch):
    options = pytest.importorskip("jaxlib.xla_client").generate_pjrt_gpu_plugin_options
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    for name in machine._GPU_MEMORY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    claims = []
    for index in range(4):
        variables = machine.variables(index, 4, "cuda")
        with monkeypatch.context() as worker:
            for name, value in variables.items():
                worker.setenv(name, value)
            claims.append((variables["CUDA_VISIBLE_DEVICES"], 0.75 * options().get("preallocate", True)))
    assert claims == [("2", 0), ("5", 0), ("2", 0), ("5", 0)]


def test_a_share_of_memory_that_the_user_chose_is_left_alone(monkeypatch):
    monkeypatch.setenv("XLA_CLIENT_MEM_FRACTION", "0.2")
    assert "XLA_PYTHON_CLIENT_PREALLOCATE" not in machine.variables(0, 1, "cuda")


@pytest.fixture
def selected_of_two_gpus(monkeypatch):
    """Loads numba_cuda's runtime for a device, and gives the GPUs that it selected."""
    pytest.importorskip("numba_cuda")
    from optest_backends.numba_cuda import runtime

    def load(device):
        selected = []
        cuda = SimpleNamespace(jit=load, gpus=[0, 1], select_device=selected.append, is_available=lambda: True)
        cuda.config = SimpleNamespace()
        monkeypatch.setattr(runtime, "import_module", lambda name: cuda)
        monkeypatch.setenv("OPTEST_DEVICE", device)
        runtime._import_cuda()
        return selected

    return load


def test_numba_cuda_takes_the_gpu_that_is_named(selected_of_two_gpus):
    assert [selected_of_two_gpus(device) for device in ("cuda", "cuda:0", "cuda:1")] == [[], [0], [1]]


@pytest.mark.parametrize("device", ["cuda:7", "cuda:-1", "cuda:", "cuda:one"])
def test_numba_cuda_refuses_a_gpu_that_is_not_there(selected_of_two_gpus, device):
    with pytest.raises(UsageError, match="It sees cuda:0 to cuda:1"):
        selected_of_two_gpus(device)
