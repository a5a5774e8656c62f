"""References written in JAX. Each is traced, and its steps are run in NumPy, which compiles nothing for a new shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import jax
import numpy as np

from optest.dtypes import Array, is_float
from optest.reference.jax_steps import run_jaxpr
from optest.reference.numpy import NumpyReference
from optest.reference.protocol import Evaluation, Noise, Reference, Rejected, Scope
from optest.reference.updates import with_updates
from optest.spec.model import Code, InputSpec, OpSpec
from optest.values import leaves, with_leaves

_COTANGENTS, _WORK = "(cotangents)", "(work)"
"""Keys of a scope that no input can have."""


def reference_of(spec: OpSpec) -> "JaxReference":
    return JaxReference(with_updates(spec, lambda array: array))


@dataclass(frozen=True)
class JaxReference:
    spec: OpSpec

    @cached_property
    def _forward(self) -> NumpyReference:
        return _in_numpy(self.spec, self.spec.reference.function)

    @cached_property
    def _backward(self) -> NumpyReference:
        spec = self.spec

        def gradients(scope: Scope) -> list[Any]:
            primals = [scope[name] for name in spec.grad]

            def floats(arrays: list[Any]) -> list[Any]:
                traced = dict(zip(spec.grad, with_leaves(primals, arrays), strict=True))
                results = leaves(spec.reference.function({**scope, **traced}))
                return [each.astype(np.float64) for each in results if is_float(each)]

            return list(jax.vjp(floats, leaves(primals))[1](scope[_COTANGENTS])[0])

        return _in_numpy(replace(spec, inputs=(*spec.inputs, InputSpec(_COTANGENTS))), gradients)

    def evaluate(self, scope: Scope, noise: Noise | None = None) -> Any:
        return self._forward.evaluate(scope, noise)

    def evaluate_with_flags(self, scope: Scope, *, strict: bool) -> Evaluation:
        return self._forward.evaluate_with_flags(scope, strict=strict)

    def count_work(self, scope: Scope) -> dict[object, float]:
        """NumPy's count goes by lines of Python, which all steps share here."""
        work: dict[object, float] = {}
        try:
            self._forward.spec.reference.function({**scope, _WORK: work})
        except Exception:
            return {}
        return work

    def vjp(self, scope: Scope, cotangents: list[Array], noise: Noise | None = None) -> list[Array] | None:
        try:
            gradients = self._backward.evaluate({**scope, _COTANGENTS: list(cotangents)}, noise)
        except Rejected:
            return None
        return [np.array(each, np.float64) for each in gradients]

    def constants(self, scope: Scope) -> list[float] | None:
        forward: Reference = self._forward
        return forward.constants(scope)


def _in_numpy(spec: OpSpec, function: Callable[[Scope], Any]) -> NumpyReference:
    names = [each.name for each in spec.inputs]

    @lru_cache(maxsize=64)
    def traced(call: _Call) -> tuple[Any, Any]:
        def of_arrays(*arrays: Any) -> Any:
            return function({**call.others, **dict(zip(names, with_leaves(call.inputs, arrays), strict=True))})

        return jax.make_jaxpr(of_arrays, return_shape=True)(*leaves(call.inputs))  # type: ignore[no-any-return,unused-ignore]

    def in_numpy(scope: Scope) -> Any:
        inputs = [scope[name] for name in names]
        arrays = leaves(inputs)
        if any(array.dtype == np.longdouble != np.float64 for array in arrays):
            raise TypeError("JAX has no float wider than float64")
        others = {name: value for name, value in scope.items() if name not in (*names, _WORK)}
        forms = with_leaves(inputs, (jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays))
        with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
            try:
                closed, result = traced(_Call(forms, others))
            except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):
                # Its Python depends on the values, so it can only be run as it is.
                natives = with_leaves(inputs, (jax.numpy.asarray(np.asarray(array)) for array in arrays))
                return function({**others, **dict(zip(names, natives, strict=True))})
            dtype = next((array.dtype for array in arrays if is_float(array)), np.dtype(np.float64))
            return with_leaves(result, run_jaxpr(closed, arrays, dtype, scope.get(_WORK)))

    return NumpyReference(replace(spec, reference=Code(in_numpy, line=spec.reference.line)))


@dataclass(frozen=True, eq=False)
class _Call:
    """What a trace depends on: the inputs' shapes and dtypes, and the attrs."""

    inputs: Sequence[Any]
    others: Scope

    @cached_property
    def _key(self) -> str:
        return repr((self.inputs, self.others))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Call) and self._key == other._key
