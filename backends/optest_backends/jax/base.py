"""The backend object, and how a JAX function becomes its compiled forward and backward kernels."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import jax

from optest import Backend, Unsupported
from optest_backends.numpy_style import as_tuples

Function = Callable[..., Any]

# Each new shape costs a compile of 40 to 200 ms. Eight reach the dense sweeps, the telling lengths and a scalar.
_MAX_SIGNATURES = 8
# More than one check's signatures. Each executable holds about 3 MB, which eviction frees.
_COMPILED_KEPT = 32
# How JAX says that it has no gradient for an op, or no product in a dtype on this device.
_LACKING = re.compile(r"VJP not implemented|The precision '\w+' is not supported by dot_general")

backend = Backend(
    "jax",
    arrays="jax",
    device=os.environ.get("OPTEST_DEVICE"),
    # JAX raises TypeError for shapes that do not fit, and IndexError for some axes.
    errors={ValueError: (TypeError, IndexError)},
    known=Path(__file__).with_name("known.yaml"),
    max_signatures=_MAX_SIGNATURES,
)


def register(functions: Mapping[str, Function], grad: Sequence[int] = ()) -> None:
    """Registers each op's function. `grad` holds the positions of the differentiable inputs."""
    for op, function in functions.items():
        backend.kernel(op)(partial(_call, function))
        if grad:
            backend.grad(op)(partial(_call, partial(_pull_back, function, grad)))


def _call(function: Function, /, *arrays: Any, **attrs: Any) -> Any:
    # As text, because lists have no hash, NaN equals nothing, and 1, 1.0 and True are equal but trace differently.
    compiled = _compiled(function, json.dumps(attrs), tuple(map(jax.typeof, jax.tree.leaves(arrays))))
    try:
        return compiled(*arrays)
    except (NotImplementedError, ValueError) as error:
        if _LACKING.match(str(error)):
            raise Unsupported(str(error)) from error
        raise


@lru_cache(maxsize=_COMPILED_KEPT)
def _compiled(function: Function, attrs: str, array_types: tuple[Any, ...]) -> Any:
    """`array_types` is only part of the key, so that each entry holds one executable and the cache bounds memory."""
    static = {name: as_tuples(value) for name, value in json.loads(attrs).items()}

    def traced(*arrays: Any) -> Any:
        # By default a GPU or TPU multiplies float32 matrices in a narrower type.
        with jax.default_matmul_precision("highest"):
            return function(*arrays, **static)

    return jax.jit(traced)


def _pull_back(function: Function, grad: Sequence[int], /, dout: Any, *inputs: Any, **attrs: Any) -> Any:
    """The vjp, as a backward kernel. Under one `jit` it compiles once; the vjp of a jitted function compiles twice."""

    def float_outputs(*primals: Any) -> Any:
        moved = dict(zip(grad, primals, strict=True))
        result = function(*(moved.get(position, each) for position, each in enumerate(inputs)), **attrs)
        if isinstance(dout, tuple):
            return tuple(None if cotangent is None else each for each, cotangent in zip(result, dout, strict=True))
        return result

    return jax.vjp(float_outputs, *(inputs[position] for position in grad))[1](dout)


def named(namespace: Any, names: str) -> dict[str, Function]:
    """The functions of `namespace` that have their op's name and signature."""
    return {name: getattr(namespace, name) for name in names.split()}
