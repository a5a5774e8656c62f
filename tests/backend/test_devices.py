"""Stand-ins for two GPUs, each with a stream that is late.

They keep to CUDA's rules: a kernel is launched on the current device, a copy waits for the current stream alone, and
synchronising a device waits for all of its streams. No GPU is used.
"""

import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from optest import Backend
from optest.backend.arrays import Arrays
from optest.errors import UsageError
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec import catalogue
from tests.harness.support import assert_passes, reasons


@dataclass
class Machine:
    current: int = 0
    late: dict = field(default_factory=lambda: {0: [], 1: []})

    def launch(self, work):
        self.late[self.current].append(work)

    def synchronize(self, number=None):
        queue = self.late[self.current if number is None else number]
        while queue:
            queue.pop(0)()

    @contextmanager
    def using(self, number):
        before, self.current = self.current, number
        try:
            yield
        finally:
            self.current = before


@pytest.fixture
def machine():
    return Machine()


@dataclass
class Pointer:
    memory: np.ndarray
    device: int
    offset: int = 0

    def __add__(self, size):
        return Pointer(self.memory, self.device, self.offset + size)


class DeviceArray:
    def __init__(self, shape, dtype, memptr, strides=None):
        self.data, self.itemsize, self.dtype = memptr, dtype.itemsize, dtype
        self.values = np.ndarray(shape, dtype, memptr.memory, memptr.offset, strides)


@pytest.fixture
def cupy(machine, monkeypatch):
    class Device:
        def __init__(self, number):
            self.id, self._before = number, []

        def __enter__(self):
            self._before.append(machine.current)
            machine.current = self.id

        def __exit__(self, *_):
            machine.current = self._before.pop()

        def synchronize(self):
            if self.id not in machine.late:
                raise RuntimeError("invalid device ordinal")
            machine.synchronize(self.id)

    def asarray(array, blocking=False):
        return DeviceArray(array.shape, array.dtype, Pointer(array.copy(), machine.current))

    module = SimpleNamespace(
        __version__="stand-in",
        ndarray=DeviceArray,
        asarray=asarray,
        asnumpy=lambda array: array.values.copy(),
        may_share_memory=lambda first, second: np.may_share_memory(first.values, second.values),
        cuda=SimpleNamespace(Device=Device, runtime=SimpleNamespace(CUDARuntimeError=RuntimeError)),
    )
    monkeypatch.setitem(sys.modules, "cupy", module)
    yield module
    sys.modules.pop("optest.backend.arrays.cupy", None)


def check(backend, kernel, only="ordinary"):
    backend.kernel("negative")(kernel)
    return run_check(catalogue.find("negative"), backend, "float32", "output", Settings(), only=only)


def late_negative(cupy, machine, afterwards=lambda x: None):
    def kernel(x):
        assert x.data.device == machine.current
        out = cupy.asarray(np.zeros(x.values.shape, x.dtype))
        machine.launch(lambda: (np.negative(x.values, out=out.values), afterwards(x)))
        return out

    return kernel


@pytest.mark.parametrize("case", ["ordinary", "strided", "reversed", "offset"])
def test_cupy_waits_for_a_late_stream(cupy, machine, case):
    assert_passes(check(Backend("mine", arrays="cupy"), late_negative(cupy, machine), case))


def test_without_the_wait_the_same_kernel_would_fail(cupy, machine):
    backend = Backend("mine", arrays="cupy")
    backend._arrays.synchronize = lambda: None
    assert reasons(check(backend, late_negative(cupy, machine))) == {"value"}


def test_a_late_write_beside_an_input_is_seen_on_the_device(cupy, machine):
    def spoil(x):
        x.data.memory[-1] = 0

    record = check(Backend("mine", arrays="cupy"), late_negative(cupy, machine, spoil), "offset")
    assert record.failures[0].message == "the kernel wrote to the memory around its input x"


def test_two_cupy_backends_each_keep_their_device(cupy, machine):
    backends = {number: Backend("mine", arrays="cupy", device=f"cuda:{number}") for number in (1, 0)}
    for number, backend in backends.items():
        seen = []
        assert_passes(check(backend, late_negative(cupy, machine, lambda x, seen=seen: seen.append(x.data.device))))
        assert set(seen) == {number}
    with pytest.raises(UsageError, match="CuPy has no device 'cuda:7'"):
        Backend("mine", arrays="cupy", device="cuda:7")


def test_torch_launches_on_its_own_device_and_waits_for_it(machine):
    torch = pytest.importorskip("torch")
    arrays = Arrays.of("torch")
    arrays._target = torch.device("cuda:1")
    arrays._module = SimpleNamespace(
        device_count=lambda: 2, device=lambda target: machine.using(target.index), synchronize=machine.synchronize
    )

    def kernel(x):
        assert machine.current == 1
        out = torch.zeros_like(x)
        machine.launch(lambda: torch.neg(x, out=out))
        return out

    assert_passes(check(Backend("mine", arrays=arrays), kernel))
    assert machine.current == 0


def test_a_sticky_error_is_seen_with_no_healthy_function(cupy, machine):
    def refuse(*_):
        raise RuntimeError("an illegal memory access was encountered")

    def kernel(x):
        machine.synchronize = refuse
        return x

    record = check(Backend("mine", arrays="cupy"), kernel, only=None)
    assert len(record.failures) == 1
    assert "left the device unusable" in record.message


def test_a_device_beside_an_instance_is_not_ignored():
    with pytest.raises(UsageError, match="device='cuda:1' would be ignored"):
        Backend("mine", arrays=Arrays(), device="cuda:1")
