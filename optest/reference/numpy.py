"""References written in NumPy."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod, sqrt
from typing import Any

import numpy as np

from optest.dtypes import Array, is_float
from optest.errors import describe_exception
from optest.reference.protocol import (
    ELEMENTS_FOR_A_CALL,
    Evaluation,
    Noise,
    Rejected,
    Scope,
    adds_exactly,
    everyday_subnormals,
    signed_noise,
)
from optest.reference.rules import TracingNumpy, rule_for
from optest.reference.tape import Tape, scales_exactly
from optest.reference.traced import Traced, plain
from optest.spec.model import Code, OpSpec
from optest.values import leaves, map_leaves

# These never round, and references compare their results for equality.
_EXACT = frozenset(
    "absolute ceil clip copysign fabs floor floor_divide fmax fmin fmod heaviside maximum minimum negative "  # noqa: SIM905
    "nextafter positive remainder rint sign trunc".split()
)
_PRODUCTS = frozenset({"matmul", "dot", "tensordot", "einsum", "inner"})
_PRODUCTS_IN_A_BLAS_STEP = 32

_Watcher = Callable[[Any, Any, Any], Any]
"""Gets a NumPy function, its arguments and its result, and gives the result to go on with."""


def run(code: Code, scope: Mapping[str, Any]) -> Any:
    """The result of any code in a spec, with an array for each number in it. Raises Rejected."""
    try:
        result = code.function(scope)
        return result if type(result) is np.ndarray else map_leaves(np.asanyarray, result)
    except Exception as error:
        raise Rejected(describe_exception(error)) from error


@dataclass(frozen=True)
class NumpyReference:
    spec: OpSpec

    def evaluate(self, scope: Scope, noise: Noise | None = None) -> Any:
        if noise is None:
            return run(self.spec.reference, scope)
        # As plain arrays, or whatever is done with the results would get noise too.
        return map_leaves(np.asarray, run(self.spec.reference, self._watching(scope, partial(_add_noise, noise))))

    def evaluate_with_flags(self, scope: Scope, *, strict: bool) -> Evaluation:
        flags: set[str] = set()
        with warnings.catch_warnings(), np.errstate(all="call", call=lambda flag, _: flags.add(flag)):
            warnings.simplefilter("ignore")
            if strict:
                warnings.simplefilter("error", RuntimeWarning)
            value = self.evaluate(scope)
        return Evaluation(value, frozenset(flags))

    def count_work(self, scope: Scope) -> dict[object, float]:
        work: dict[object, float] = defaultdict(float)
        with suppress(Rejected):
            run(self.spec.reference, self._watching(scope, partial(_count, work), every_dtype=True))
        return work

    def vjp(self, scope: Scope, cotangents: list[Array], noise: Noise | None = None) -> list[Array] | None:
        """With `noise`, the inputs that get no gradient are traced too if they can be, so that their steps have it."""
        others = [each.name for each in self.spec.inputs if each.name not in self.spec.grad]
        has_steps = noise and any(is_float(each) for name in others for each in leaves(scope[name]))
        for on_others, traces_new_arrays in product((_traced, _rounded) if has_steps else (None,), (False, True)):
            tape = Tape(noise, everyday_subnormals(scope.get("dtype", "")))
            changed = {name: on_others(tape, scope[name]) for name in others} if on_others else {}
            with self._new_arrays_on(tape) if traces_new_arrays else nullcontext():
                if (gradients := self._backward(tape, {**scope, **changed}, cotangents)) is not None:
                    return gradients
        return None

    @contextmanager
    def _new_arrays_on(self, tape: Tape) -> Iterator[None]:
        """Code that fills in the result of np.zeros needs that array to be traced. Other code is better off without."""
        namespace = self.spec.reference.namespace
        names = [name for name, value in namespace.items() if value is np]
        namespace.update(dict.fromkeys(names, TracingNumpy(tape)))
        try:
            yield
        finally:
            namespace.update(dict.fromkeys(names, np))

    def _backward(self, tape: Tape, scope: Scope, cotangents: list[Array]) -> list[Array] | None:
        traced = {name: _traced(tape, scope[name]) for name in self.spec.grad}
        inputs = [(each.compact_places, each.value) for each in leaves(list(traced.values()))]
        try:
            results = leaves(self.spec.reference.function({**scope, **traced}))
            floats = [each for each in results if np.asarray(plain(each)).dtype.kind not in "biu"]
            pairs = zip(floats, cotangents, strict=True)
            total = tape.gradients([(each.compact_places, seed) for each, seed in pairs if isinstance(each, Traced)])
        except Exception:
            # The reference takes this scope as plain arrays, so it has asked for something that has no rule.
            return None
        return [total[start : start + value.size].reshape(value.shape).copy() for start, value in inputs]

    def constants(self, scope: Scope) -> list[float] | None:
        tape = Tape()
        try:
            self.spec.reference.function({**scope, **{x.name: _traced(tape, scope[x.name]) for x in self.spec.inputs}})
        except Exception:
            return None
        return tape.constants

    def _watching(self, scope: Scope, watcher: _Watcher, every_dtype: bool = False) -> Scope:
        """The same values, in arrays that show `watcher` each NumPy call on them, or on what is computed from them."""

        class Watched(np.ndarray):  # type: ignore[type-arg,unused-ignore]
            def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
                if "out" in options:
                    options["out"] = tuple(map(unwatched, options["out"]))
                if "where" in options:
                    options["where"] = unwatched(options["where"])
                return watched(watcher(ufunc, inputs, getattr(ufunc, method)(*map(unwatched, inputs), **options)))

            def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
                result = super().__array_function__(function, types, arguments, options)
                return watched(watcher(function, arguments, result))

        def unwatched(value: Any) -> Any:
            return value.view(np.ndarray) if isinstance(value, Watched) else value

        def watched(value: Any) -> Any:
            wanted = getattr(value, "dtype", None) == np.float64 or (every_dtype and isinstance(value, np.ndarray))
            return np.asarray(value).view(Watched) if wanted else value

        return {**scope, **{each.name: map_leaves(watched, scope[each.name]) for each in self.spec.inputs}}


def _traced(tape: Tape, value: Any) -> Any:
    return map_leaves(lambda x: Traced(tape, rule_for, x, tape.reserve(x.size)) if is_float(x) else x, value)


def _rounded(tape: Tape, value: Any) -> Any:
    """An input whose steps cannot be traced takes the noise in their place."""
    return map_leaves(lambda x: np.asarray(tape.rounded(x)) if is_float(x) else x, value)


def _add_noise(noise: Noise, function: Any, arguments: Any, result: Any) -> Any:
    """Noise on each rounded result shows where a formula cancels."""
    if (
        not isinstance(function, np.ufunc)
        or function.__name__ in _EXACT
        or getattr(result, "dtype", None) != np.float64
    ):
        return result
    factors = arguments if function is np.multiply else arguments[1:] if function is np.divide else ()
    if not any(type(each) in (int, float, np.float64) and scales_exactly(each) for each in factors):
        exact = (
            function in (np.add, np.subtract) and len(arguments) == 2 and adds_exactly(arguments, np.asarray(result))
        )
        result *= 1 + np.where(exact, 0, noise.step) * signed_noise(noise.rng, result.shape)
    return result


def _count(work: dict[object, float], function: Any, arguments: Any, result: Any) -> Any:
    arrays = [each for each in (*arguments, result) if isinstance(each, np.ndarray)]
    caller = sys._getframe(2)
    step = (caller.f_code, caller.f_lasti)
    work[step] += max((array.size for array in arrays), default=0)
    work[step, "calls"] += ELEMENTS_FOR_A_CALL
    if function.__name__ in _PRODUCTS and len(arrays) == 3:
        # For matrices of m by k and k by n, both of these are m * k * n.
        products = sqrt(prod(array.size for array in arrays))
        if function is np.matmul:
            products = result.size * arrays[0].shape[-1]
        fast = result.dtype == np.float64 and function is not np.einsum
        work[step, "products"] += products / (_PRODUCTS_IN_A_BLAS_STEP if fast else 2)
    return result
