"""An example call, read into NumPy arrays, and what the reference does on it in its own library."""

import pickle
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optest.backend.arrays import Arrays
from optest.cases.case import seeded
from optest.cases.evaluation import quietly
from optest.dtypes import DTYPES, Array, is_float, name_of, round_to, widen
from optest.errors import Unsupported, UsageError, describe_exception
from optest.functions.binding import Binding, named_results
from optest.harness.arguments import same_bits
from optest.spec.model import CaseSpec, Data


def one_line(error: BaseException) -> str:
    return describe_exception(error).partition("\n")[0].rstrip(". ")


@dataclass(frozen=True)
class Behaviour:
    outputs: dict[str, Array]
    updates: frozenset[str]


@dataclass(frozen=True, eq=False)
class ExampleCall:
    binding: Binding

    def __post_init__(self) -> None:
        _ = self.arrays  # Raises UsageError unless there are arrays, all from one library.

    @cached_property
    def arrays(self) -> Arrays:
        library, natives = self.binding.library, self.binding.arrays.values()
        if library == "torch":
            devices = [str(each.device) for each in natives]
            return Arrays.of(library, next((each for each in devices if each != "cpu"), "cpu"))
        if library == "jax":
            device = next(iter(next(iter(natives)).devices()))
            config = sys.modules["jax"].config
            usual = config.jax_enable_x64
            try:
                return Arrays.of(library, "cpu" if device.platform == "cpu" else f"{device.platform}:{device.id}")
            finally:
                # The switch changes the dtypes inside the user's functions, so it stays as the user has it.
                config.update("jax_enable_x64", usual)
        return Arrays.of(library)

    @cached_property
    def values(self) -> dict[str, Array]:
        values = {}
        for name, native in self.binding.arrays.items():
            try:
                values[name] = np.array(self.arrays.to_numpy(native), order="C")
            except (TypeError, RuntimeError) as error:
                raise UsageError(f"optest cannot read the argument {name}: {one_line(error)}.") from None
            if name_of(values[name]) not in DTYPES:
                raise UsageError(f"The argument {name} is {values[name].dtype}, and optest has no such dtype.")
        return values

    @cached_property
    def dtype(self) -> str:
        """The dtype under test: that of the first float argument of the highest rank, which is the op's data."""
        names = sorted(self.values, key=lambda name: (name in self.binding.state, -self.values[name].ndim))
        floats = [name for name in names if is_float(self.values[name])]
        return name_of(self.values[(floats or names)[0]])

    def case(self, dtypes: Sequence[str]) -> CaseSpec:
        inputs = {name: self.data(name) for name in self.values}
        return CaseSpec("example", inputs=inputs, attrs=self.binding.attrs, dtypes=tuple(dtypes), generate=False)

    def data(self, name: str) -> Data:
        values = self.values[name]
        return Data(values, values.shape, layout=_layout(self.binding.arrays[name], values))

    def in_dtype(self, dtype: str) -> dict[str, Array]:
        return {
            name: round_to(widen(array), dtype) if name_of(array) == self.dtype != dtype else array
            for name, array in self.values.items()
        }

    def natives(self, values: Mapping[str, Array]) -> dict[str, Any]:
        natives = {name: self.arrays.to_native(array.copy()) for name, array in values.items()}
        return {**self.binding.attrs, **self.at_home(natives)}

    def is_healthy(self) -> bool:
        """Raises once a kernel has spoilt the device's context."""
        self.arrays.synchronize()
        return True

    def at_home(self, natives: Mapping[str, Any]) -> dict[str, Any]:
        """A tensor that the example keeps on the CPU beside others on a GPU, such as the lengths, goes back there."""
        if self.binding.library != "torch" or self.arrays.device == "cpu":
            return dict(natives)
        return {name: each.cpu() if self.binding.arrays[name].is_cpu else each for name, each in natives.items()}

    def behaviour(self, reference: Any, dtype: str) -> Behaviour:
        """Raises UsageError."""
        values = self.in_dtype(dtype)
        where = "the example" if dtype == self.dtype else f"the example in {dtype}"
        try:
            with self._watching_randomness():
                first = self.run(reference, values)
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f"The reference raises on {where}: {one_line(error)}.") from error
        # A write shows only where it changes a value, and the example may add zeros or store what is there.
        rng = seeded("updates")
        others = {
            name: round_to(rng.uniform(0.3, 0.9, array.shape), name_of(array)) if is_float(array) else array
            for name, array in values.items()
        }
        try:
            return Behaviour(first.outputs, first.updates | self.run(reference, others).updates)
        except Exception:
            return first

    def run(self, reference: Any, values: Mapping[str, Array]) -> Behaviour:
        try:
            natives = self.natives(values)
        except Unsupported as error:
            raise UsageError(f"The example cannot be copied: {error}.") from None
        with quietly(), self.arrays.on_device():
            result = self.binding.call(reference, natives)
        outputs = {}
        for name, part in named_results(result).items():
            try:
                outputs[name] = self.arrays.to_numpy(part)
            except TypeError as error:
                raise UsageError(f"The reference must return arrays of the example's kind, but {error}.") from None
            if name_of(outputs[name]) not in DTYPES:
                raise UsageError(f"The reference returns {outputs[name].dtype}, and optest has no such dtype.")
        changed = (name for name, array in values.items() if not same_bits(self.arrays.to_numpy(natives[name]), array))
        return Behaviour(outputs, frozenset(changed))

    @contextmanager
    def _watching_randomness(self) -> Iterator[None]:
        before = self._random_state()
        yield
        if before != self._random_state():
            raise Random(
                "The reference draws random numbers, so it has no one right answer: "
                "pass them in as an argument, or turn dropout off."
            )

    def _random_state(self) -> Sequence[object]:
        state: list[object] = [pickle.dumps(np.random.get_state())]
        if self.binding.library == "torch":
            torch, device = sys.modules["torch"], self.arrays.device
            state.append(torch.get_rng_state().numpy().tobytes())
            if device != "cpu":
                state.append(torch.get_device_module(device).get_rng_state(device).numpy().tobytes())
        return state


class Random(UsageError):
    """The reference is not a function of its arguments alone."""


def _layout(native: Any, values: Array) -> str:
    """The one of optest's layouts that is most like the array's own."""
    strides = native.stride() if hasattr(native, "stride") else None
    if isinstance(native, np.ndarray):
        strides = [each // native.itemsize for each in native.strides]
    if strides is None or len(strides) != values.ndim or not values.size:
        return ""
    axes = [(stride, size) for stride, size in zip(strides, values.shape, strict=True) if size > 1]
    steps = [stride for stride, _ in axes]
    if steps == [int(np.prod([size for _, size in axes[place + 1 :]])) for place in range(len(axes))]:
        return ""
    if min(steps) <= 0:
        return "reversed" if min(steps) < 0 else "broadcast" if strides[0] == 0 else "strided"
    if steps[-1] == 1:
        return "padded-rows"
    if values.ndim > 2 and strides[1] == 1:
        return "channels-last"
    return "transposed" if min(steps) == 1 else "strided"
