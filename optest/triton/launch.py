"""Launches a kernel in the interpreter: its autotune config, its arguments, its grid and then each program."""

import inspect
import math
from functools import cache
from itertools import product
from types import FunctionType, MethodType
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.extra import cuda, libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction, KernelParam
from triton.tools.tensor_descriptor import TensorDescriptor

from optest.errors import Unsupported
from optest.triton import gaps, host, memory, source, speed
from optest.triton.memory import MEMORY, BadAccess
from optest.triton.state import STATE, Liberty
from optest.triton.work import spend

_LARGEST_GRID = (2**31 - 1, 65_535, 65_535)
"""CUDA's limits."""

_ORIGINALS: list[Any] = []
"""Kept alive, so that the ids in `source.REPLACED` stay theirs."""


class BadGrid(Exception):
    """A GPU would refuse the launch."""


def install() -> None:
    before = [(module, dict(vars(module))) for module in (tl, tl.math, cuda, libdevice, cuda_libdevice)]
    gaps.mend()
    source.mend()
    memory.guard()
    speed.reuse_types()
    for module, members in before:
        replaced = {name: old for name, old in members.items() if getattr(module, name) is not old}
        _ORIGINALS.extend(replaced.values())
        source.REPLACED.update({id(old): getattr(module, name) for name, old in replaced.items()})
    # What was decorated before the interpreter was asked for is a JITFunction, as Triton's own `tl.sum` may be.
    for kind in (interpreter.InterpretedFunction, JITFunction):
        kind.run, kind.__call__ = _launch, _call_helper
    # Its own hash is of the source of all that it calls, and refuses the interpreter's functions.
    JITFunction.__get__, JITFunction.__hash__ = _as_method, object.__hash__
    Autotuner.run = _launch_tuned
    host.stand_in_for_the_gpu()


def _call_helper(helper: Any, *args: Any, **kwargs: Any) -> Any:
    return source.runnable(helper.fn)(*args, **kwargs)


def _as_method(helper: Any, owner: Any, kind: type | None = None) -> Any:
    return MethodType(helper, owner) if isinstance(owner, tl.tensor) else helper


def _launch_tuned(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """Takes the config that the harness is trying, where the autotuner would time them all."""
    tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
    tuned = len(tuner.configs) > 1
    configs = _distinct(tuner.prune_configs(kwargs) if tuned else tuner.configs, tuner.arg_names)
    STATE.configs = max(STATE.configs, len(configs))
    start, used = STATE.config % len(configs), STATE.configs_used
    for remaining, config in reversed(list(enumerate(reversed([*configs[start:], *configs[:start]])))):
        values = ", ".join(f"{name}={value}" for name, value in config.kwargs.items())
        STATE.configs_used = tuple(dict.fromkeys([*used, f"{tuner.base_fn.__name__}({values})"])) if tuned else used
        tuner.best_config = config
        if config.pre_hook:
            config.pre_hook({**tuner.nargs, **kwargs, **config.all_kwargs()})
        try:
            return tuner.fn.run(*args, **kwargs, **config.all_kwargs())
        except source.StaticAssertionError:
            if not remaining:
                raise


def _distinct(configs: list[Any], names: list[str]) -> list[Any]:
    """Warps and stages mean nothing to the interpreter, unless the kernel or a hook reads them."""

    def seen(config: Any) -> str:
        read = {name: value for name, value in config.all_kwargs().items() if name in names or config.pre_hook}
        return repr((config.kwargs, read, config.pre_hook))

    return list({seen(config): config for config in configs}.values())


@cache
def _parameters(function: FunctionType) -> tuple[inspect.Signature, dict[str, Any]]:
    signature = inspect.signature(function)
    return signature, {name: KernelParam(0, each, False, False) for name, each in signature.parameters.items()}


def _launch(kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
    if STATE.fault:
        raise Unsupported(STATE.fault)
    if warmup:
        gaps.decline("warmup, which compiles a kernel,")
    STATE.launches += 1
    signature, parameters = _parameters(kernel.fn)
    for hook in kernel.pre_run_hooks:
        hook(*args, **kwargs)
    # The other keywords, such as num_warps, are for the compiler.
    bound = signature.bind(*args, **{name: value for name, value in kwargs.items() if name in parameters})
    bound.apply_defaults()
    sizes = _grid(grid(bound.arguments) if callable(grid) else grid)
    MEMORY.start_launch()
    arguments = {
        name: value if parameters[name].is_constexpr else _argument(name, value, parameters[name].annotation_type)
        for name, value in bound.arguments.items()
    }
    with np.errstate(all="ignore"):
        _run_programs(kernel.fn, arguments, sizes)


def _grid(given: Any) -> tuple[int, ...]:
    sizes = (*map(int, given), 1, 1)[: max(3, len(given))]
    if len(sizes) > 3 or not all(0 <= size <= most for size, most in zip(sizes, _LARGEST_GRID, strict=True)):
        raise BadGrid(f"CUDA cannot launch the grid {sizes}: the largest is {_LARGEST_GRID}")
    return sizes


def _argument(name: str, value: Any, annotation: str = "") -> Any:
    if isinstance(value, tuple):
        items = [_argument(f"{name}[{index}]", each) for index, each in enumerate(value)]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, bool | int | float):
        semantic = interpreter.interpreter_semantic
        own = tl.float32 if isinstance(value, float) else semantic.to_tensor(value).dtype
        return semantic.scalar_constant(value, tl.str_to_ty(annotation, None) if annotation else own)
    converted = interpreter._implicit_cvt(value)
    if isinstance(value, TensorDescriptor):
        converted.handle.base.data |= np.uint64(MEMORY.tag(name, value.base))
    elif hasattr(value, "data_ptr"):
        converted.handle.data |= np.uint64(MEMORY.tag(name, value))
    return converted


def _run_programs(function: FunctionType, arguments: dict[str, Any], sizes: tuple[int, ...]) -> None:
    body, builder = source.runnable(function), interpreter.interpreter_builder
    programs, at_start = math.prod(sizes), STATE.steps
    spend(0, then=programs)
    builder.set_grid_dim(*sizes)
    # A GPU promises no order. Running some grids backwards shows a race, and the same case always has the same order.
    backwards = programs > 1 and programs % 2 == 1 and not source.may_wait(function) and STATE.takes(Liberty.ORDER)
    for done, (z, y, x) in enumerate(product(*(range(size)[:: -1 if backwards else 1] for size in sizes[::-1]))):
        # The first program shows what the others will cost.
        spend(1, then=(STATE.steps - at_start) * (programs - 1) - 1 if done == 1 else 0)
        builder.set_grid_idx(x, y, z)
        STATE.rounds = 0
        try:
            body(**arguments)
        except BadAccess as error:
            error.args = (f"{error}, in program {(x, y, z)} of {function.__name__}{list(sizes)}",)
            raise
