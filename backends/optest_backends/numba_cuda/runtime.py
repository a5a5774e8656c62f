"""All contact with numba: the choice of GPU or simulator, device functions, device memory and launches."""

import os
import struct
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

from optest import UsageError
from optest_backends.arguments import Array

DeviceFunction = Callable[..., Any]


def _driver_sees_a_gpu() -> bool:
    # Asked of the driver, because importing numba.cuda to ask would settle the choice.
    driver = import_module("cuda.bindings.driver")
    try:
        (status,) = driver.cuInit(0)
    except RuntimeError:  # No driver is installed.
        return False
    return bool(status == driver.CUresult.CUDA_SUCCESS and driver.cuDeviceGetCount()[1])


def select_gpu(module: Any, device: str) -> None:
    """Makes the N of `cuda:N` this thread's GPU. numba would take the first."""
    _, colon, number = device.partition(":")
    if not colon:
        return
    if not number.isdecimal() or int(number) >= len(module.gpus):
        raise UsageError(f"numba_cuda has no device {device!r}. It sees cuda:0 to cuda:{len(module.gpus) - 1}.")
    module.select_device(int(number))


def _import_cuda() -> tuple[Any, bool]:
    """numba.cuda, and whether it is the simulator."""
    if find_spec("numba_cuda") is None:
        raise UsageError("The numba_cuda backend needs numba-cuda: pip install 'optest[cuda]'")
    config: Any = import_module("numba").config
    if "numba.cuda" not in sys.modules and not _driver_sees_a_gpu():
        # Unlike NUMBA_ENABLE_CUDASIM, this does not reach child processes.
        config.ENABLE_CUDASIM = 1
    module = import_module("numba.cuda")
    simulated = bool(module.jit.__module__.startswith("numba.cuda.simulator"))
    if simulated and os.environ.get("OPTEST_DEVICE", "").startswith("cuda"):
        raise UsageError("The device is cuda, but numba_cuda finds no GPU, or NUMBA_ENABLE_CUDASIM is set.")
    if not module.is_available():
        raise UsageError(
            "numba.cuda cannot use a GPU. With a GPU, install its compiler: pip install 'optest[cuda13]'. "
            "With none, load the numba_cuda backend before importing numba.cuda, so that it can choose the simulator."
        )
    if not simulated:
        select_gpu(module, os.environ.get("OPTEST_DEVICE", ""))
    module.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0  # Most cases are small on purpose.
    return module, simulated


cuda, SIMULATED = _import_cuda()
VERSIONS = {name: version(name) for name in ("numba", "numba-cuda")}

# The simulator starts an OS thread for each CUDA thread, so it gets the smallest shapes that still have several
# blocks, several threads and a tail.
BLOCK = 4 if SIMULATED else 256
"""The threads in a one-dimensional block. A power of two."""
TILE = 2 if SIMULATED else 16
"""The side of a square block."""
MAX_BLOCKS = 2 if SIMULATED else 4096
"""The largest grid along an axis. Kernels stride over the rest."""
_ITEMS_FOR_A_THREAD = 48 if SIMULATED else 1
"""The work that repays starting a thread."""
_LONG_ROW = 256 if SIMULATED else 32
"""The length from which a row repays a block's barriers."""

# The simulator's main thread polls without sleeping, and keeps the interpreter for one switch interval each time it
# gets it. So threads without barriers should never be interrupted, and threads with barriers should get it back soon.
_SECONDS_BETWEEN_SWITCHES = {False: 0.05, True: 2e-5}

if not SIMULATED and not hasattr(np, "row_stack"):
    vars(np)["row_stack"] = np.vstack  # numba-cuda 0.30's compiler refers to it, and NumPy 2.5 has none.


def device_name() -> str:
    return "simulator" if SIMULATED else str(cuda.get_current_device().name)


def healthy() -> bool:
    """False once a fault, such as an illegal address, has broken this process's CUDA context."""
    try:
        cuda.synchronize()
    except import_module("numba.cuda.cudadrv.driver").CudaAPIError:
        return False
    return True


# The simulator's device arrays only wrap NumPy's and slow each access, so it gets NumPy's.
def to_device(array: Array) -> Any:
    return array.copy() if SIMULATED else cuda.to_device(array)


def to_host(data: Any) -> Array:
    array: Array = data.copy() if SIMULATED else data.copy_to_host()
    return array


def allocate(size: int, dtype: np.dtype[Any]) -> Any:
    """Uninitialised memory. The simulator's has every bit set, so that an unwritten float is NaN."""
    if SIMULATED:
        return np.full(size * dtype.itemsize, 0xFF, np.uint8).view(dtype)
    return cuda.device_array(size, dtype)


def device(function: DeviceFunction) -> DeviceFunction:
    """Makes a device function."""
    # The simulator's wrapper only serves to bind the name `cuda`, and costs more than most of these functions do.
    if SIMULATED and "cuda" not in function.__code__.co_names:
        return function
    compiled: DeviceFunction = cuda.jit(function, device=True)
    return compiled


def _overload(choose: Callable[..., Any]) -> DeviceFunction:
    """A compiled function whose body `choose` picks from the types of its arguments."""

    def stub(*arguments: Any) -> Any:
        raise TypeError("a device function was called on the host")

    import_module("numba.cuda.extending").overload(stub, strict=False)(choose)
    return stub


def _scalar_type(numba_type: Any) -> type:
    name = str(import_module("numba.cuda.types").unliteral(numba_type))
    return np.dtype(name).type


def by_type(bodies: Mapping[type, DeviceFunction]) -> DeviceFunction:
    """A device function with one body for each NumPy type of its first argument, like overloads in C++."""
    if SIMULATED:
        return lambda *arguments: bodies[type(arguments[0])](*arguments)

    def choose(*types: Any) -> DeviceFunction:
        body = bodies[_scalar_type(types[0])]
        return lambda *arguments: body(*arguments)

    return _overload(choose)


def by_element_type(bodies: Mapping[type, DeviceFunction]) -> DeviceFunction:
    """A device function of (array, index, value) with one body for each type of the array's elements."""
    if SIMULATED:
        return lambda array, index, value: bodies[array.dtype.type](array, index, value)

    def choose(array: Any, index: Any, value: Any) -> DeviceFunction:
        body = bodies[_scalar_type(array.dtype)]
        return lambda array, index, value: body(array, index, value)

    return _overload(choose)


def for_each(function: DeviceFunction) -> DeviceFunction:
    """A device function of (items, argument) that gives the tuple of `function(item, argument)` over the items."""
    if SIMULATED:
        return lambda items, argument: tuple([function(item, argument) for item in items])

    def choose(items: Any, argument: Any) -> DeviceFunction:
        if len(items) == 1:
            return lambda items, argument: (function(items[0], argument),)
        return lambda items, argument: (function(items[0], argument),) + unrolled(items[1:], argument)  # noqa: RUF005

    unrolled = _overload(choose)
    return unrolled


def libdevice(name: str, simulated: DeviceFunction) -> DeviceFunction:
    """CUDA's math function `name`, in float32 or float64 like its arguments. The simulator lacks it."""
    if SIMULATED:
        return simulated
    library = import_module("numba.cuda.libdevice")
    return by_type({np.float32: getattr(library, name + "f"), np.float64: getattr(library, name)})


def _conversions() -> tuple[DeviceFunction, ...]:
    """The single instructions that convert float16, and that reinterpret a float32's bits."""
    if SIMULATED:
        as_float, as_integer = struct.Struct("f"), struct.Struct("I")
        return (
            np.float32,
            np.float16,
            lambda value: as_integer.unpack(as_float.pack(value))[0],
            lambda bits: np.float32(as_float.unpack(as_integer.pack(bits))[0]),
        )
    ir, types = import_module("llvmlite.ir"), import_module("numba.cuda.types")

    def instruction(text: str, registers: str, signature: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            kind = ir.FunctionType(context.get_value_type(signature.return_type), [arguments[0].type])
            return builder.call(ir.InlineAsm(kind, text, registers), arguments)

        return import_module("numba.cuda.extending").intrinsic(lambda context, value: (signature, generate))

    # numba's own float16 conversions link against C++ shims, which takes a driver.
    return (
        instruction("cvt.f32.f16 $0, $1;", "=f,h", types.float32(types.float16)),
        instruction("cvt.rn.f16.f32 $0, $1;", "=h,f", types.float16(types.float32)),
        instruction("mov.b32 $0, $1;", "=r,f", types.uint32(types.float32)),
        instruction("mov.b32 $0, $1;", "=f,r", types.float32(types.uint32)),
    )


half_to_float, float_to_half, float_to_bits, bits_to_float = _conversions()

KERNELS: list["Kernel"] = []
"""Every kernel. They are all made at import, so that a test can tell whether it has compiled each."""


class Kernel:
    """A `@cuda.jit` kernel and the ways to launch it. A launch with no work is skipped."""

    def __init__(self, function: DeviceFunction, name: str | None = None) -> None:
        self.function = function
        self.name = name or name_of(function)
        self._jitted = cuda.jit(_simulated_thread(function) if SIMULATED else function)
        KERNELS.append(self)

    def over(self, count: int, *arguments: Any) -> None:
        """Launches a grid-stride loop over `count` items. The kernel has no barrier."""
        threads = ceil_divide(count, _ITEMS_FOR_A_THREAD)
        block = min(threads, BLOCK) if SIMULATED else BLOCK
        self.launch((ceil_divide(threads, BLOCK),), (block,), arguments, barriers=False)

    def blocks(self, count: int, *arguments: Any) -> None:
        """Launches blocks of BLOCK threads, which stride over `count` items."""
        self.launch((count,), (BLOCK,), arguments, barriers=True)

    def tiles(self, counts: tuple[int, ...], *arguments: Any) -> None:
        """Launches blocks of TILE by TILE threads, which stride over `counts` tiles along x, y and z."""
        self.launch(counts, (TILE, TILE), arguments, barriers=True)

    def launch(self, grid: tuple[int, ...], block: tuple[int, ...], arguments: tuple[Any, ...], barriers: bool) -> None:
        if 0 in grid:
            return
        configured = self._jitted[tuple(min(size, MAX_BLOCKS) for size in grid), block]
        if not SIMULATED:
            configured(*arguments)
            cuda.synchronize()  # So that a fault is charged to the case that caused it.
            return
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SECONDS_BETWEEN_SWITCHES[barriers])
        try:
            configured(arguments, _SharedMemory())
        finally:
            sys.setswitchinterval(usual)


class _SharedMemory:
    """`cuda.shared` for one simulated launch. The simulator's own has a race that can give two threads two arrays."""

    def __init__(self) -> None:
        self._arrays: dict[object, Array] = {}

    def array(self, shape: Any, dtype: Any) -> Array:
        caller = sys._getframe(1)
        return self._arrays.setdefault((caller.f_code, caller.f_lasti), np.empty(shape, dtype))


def _simulated_thread(function: DeviceFunction) -> DeviceFunction:
    body = cuda.jit(function, device=True)

    def thread(arguments: tuple[Any, ...], shared: _SharedMemory) -> None:
        cuda._shared = shared
        # Overflow and NaN are results here, and NumPy's error state is per thread.
        with np.errstate(all="ignore"):
            body(*arguments)

    return thread


def name_of(function: DeviceFunction) -> str:
    """The module and name of a device function, as reports of the compiler show it."""
    module = getattr(function, "__module__", None) or ""
    return f"{module.rpartition('.')[2]}.{function.__name__}"


def ceil_divide(count: int, size: int) -> int:
    return -(-count // size)


def wants_a_block(rows: int, length: int) -> bool:
    """Whether each row is better served by a block with shared memory than by one thread."""
    return length >= _LONG_ROW and not (SIMULATED and rows > BLOCK)
