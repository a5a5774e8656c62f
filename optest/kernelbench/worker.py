"""The only process that imports the solution. It is given inputs, and never runs the problem's model."""

import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from optest import triton
from optest.backend.arrays import Arrays
from optest.cases.layouts import view_of
from optest.dtypes import Array
from optest.errors import UsageError
from optest.functions.binding import named_results, state_of
from optest.harness.arguments import same_bits
from optest.harness.raised import describe_raised
from optest.kernelbench.messages import Call, Failed, Ready, Returned, Setup, View
from optest.kernelbench.source import blaming
from optest.triton.configs import fresh_memory_poisoned


def service(on_case: Callable[[str], None]) -> Callable[[Setup | Call], tuple[object, bool]]:
    loaded: list[_Solution] = []

    def answer(request: Setup | Call) -> tuple[object, bool]:
        if isinstance(request, Call):
            return loaded[0].answer(request)
        try:
            loaded.append(_Solution(request))
        except UsageError as error:
            return Failed("UsageError", str(error)), False
        return loaded[0].ready, True

    return answer


class _Solution:
    def __init__(self, setup: Setup) -> None:
        if setup.interpret_triton:
            triton.interpret_triton()
        import torch.autograd.profiler_legacy

        from optest.kernelbench.problem import Problem

        self._torch, self._setup = torch, setup
        self._arrays = Arrays.of("torch", setup.device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = setup.allows_tf32
        problem = Problem(setup.problem, setup.seed, setup.dtype)
        # KernelBench runs both files in one namespace, so a solution may use the problem's names.
        inherited = {name: value for name, value in problem.names.items() if name != "ModelNew"}
        names = setup.solution.run("optest_solution", ["ModelNew"], inherited)
        model = problem.build(names["ModelNew"], "ModelNew")
        with blaming(f"Moving ModelNew to {self._arrays.device}"):
            self._model = model.to(self._arrays.device) if setup.training else model.to(self._arrays.device).eval()
        self._memory: dict[str, Any] = {}
        self._earlier: list[tuple[Any, Array]] = []
        device = triton.DEVICE if setup.interpret_triton else self._arrays.device
        state = {name: tuple(each.shape) for name, each in state_of(self._model).items()}
        self.ready = Ready(device, self._arrays.versions(), state)

    def answer(self, call: Call) -> tuple[Returned | Failed, bool]:
        try:
            with self._torch.no_grad(), self._arrays.on_device():
                return self._call(call), True
        except Exception as error:
            kind = type(error).__name__
            failed = Failed(kind, describe_raised(error).removeprefix(kind).removeprefix(": "))
        with suppress(Exception):
            self._arrays.synchronize()
            return failed, True
        return failed, False

    def _call(self, call: Call) -> Returned:
        torch, arrays, binding = self._torch, self._arrays, self._setup.binding
        state = state_of(self._model)
        views = {view.name: self._placed(view, call.memory[view.name]) for view in call.views}
        for name, path in binding.state.items():
            # Into the module's own tensors, of which it may hold views.
            state[path].copy_(views[name])
        args, kwargs = binding.arguments({**binding.attrs, **views})
        # A dispatch mode would turn torch.compile off, and the newer profiler writes a log.
        with warnings.catch_warnings(action="ignore"):
            profiler = torch.autograd.profiler_legacy.profile() if call.lists_ops else None
        arrays.synchronize()
        with profiler or nullcontext(), fresh_memory_poisoned():
            result = self._model(*args, **kwargs)
            arrays.synchronize()
        results = list(named_results(result).values())
        for each in results:
            # A subclass could put off its work until it is read.
            if type(each) not in (torch.Tensor, torch.nn.Parameter):
                raise TypeError(f"it returned a {type(each).__name__}, which is not a plain torch tensor")
        state = state_of(self._model)
        for name, path in binding.state.items():
            if not same_bits(arrays.to_numpy(state[path]), arrays.to_numpy(views[name])):
                views[name].copy_(state[path])
        now = {name: arrays.to_numpy(self._memory[name]) for name in views}
        written = {name: memory for name, memory in now.items() if not same_bits(memory, call.memory[name])}
        earlier = [arrays.to_numpy(tensor) for tensor, _ in self._earlier]
        is_kept = all(same_bits(array, copy) for array, (_, copy) in zip(earlier, self._earlier, strict=True))
        described = [self._as_view(each) or np.array(arrays.to_numpy(each)) for each in results]
        pairs = zip(results, described, strict=True)
        self._earlier = [(tensor, copy) for tensor, copy in pairs if not isinstance(copy, View)]
        ops = frozenset(event.name for event in profiler.function_events) if profiler else frozenset()
        return Returned(described, written, None if is_kept else earlier, ops)

    def _placed(self, view: View, memory: Array) -> Any:
        """At the address that the input had before, so that an answer which is kept by address shows."""
        fresh, kept = self._arrays.to_native(memory), self._memory.get(view.name)
        is_alike = kept is not None and (kept.shape, kept.dtype) == (fresh.shape, fresh.dtype)
        self._memory[view.name] = kept.copy_(fresh) if kept is not None and is_alike else fresh
        flat = self._memory[view.name]
        if min(view.strides, default=0) >= 0:
            return flat.as_strided(view.shape, view.strides, view.offset)
        return self._arrays.to_native(view_of(memory, view.shape, view.strides, view.offset).copy())

    def _as_view(self, result: Any) -> View | None:
        for name, memory in self._memory.items():
            if result.dtype == memory.dtype and self._arrays.shares_memory(result, memory):
                return View(name, tuple(result.shape), result.stride(), result.storage_offset())
        return None
