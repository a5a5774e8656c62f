"""References written in NumPy."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.dtypes import Array
from optest.errors import describe_exception
from optest.reference.protocol import Evaluation, Noise, Rejected, Scope, signed_noise
from optest.spec.model import Code, OpSpec
from optest.values import leaves, map_leaves, with_leaves

# These never round, and references compare their results for equality.
_EXACT = frozenset(
    "absolute ceil clip copysign fabs floor floor_divide fmax fmin fmod heaviside maximum minimum negative "  # noqa: SIM905
    "nextafter positive remainder rint sign trunc".split()
)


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
        if noise:
            inputs = {each.name: scope[each.name] for each in self.spec.inputs}
            values = list(inputs.values())
            noisy = with_leaves(values, _noisy_arrays(leaves(values), noise))
            scope = {**scope, **dict(zip(inputs, noisy, strict=True))}
        return run(self.spec.reference, scope)

    def evaluate_with_flags(self, scope: Scope, *, strict: bool) -> Evaluation:
        flags: set[str] = set()
        with warnings.catch_warnings(), np.errstate(all="call", call=lambda flag, _: flags.add(flag)):
            warnings.simplefilter("ignore")
            if strict:
                warnings.simplefilter("error", RuntimeWarning)
            value = self.evaluate(scope)
        return Evaluation(value, frozenset(flags))

    def vjp(self, scope: Scope, cotangents: list[Array]) -> None:
        """NumPy has no automatic differentiation."""


def _noisy_arrays(arrays: list[Array], noise: Noise) -> list[Array]:
    """The same values, in arrays that add noise to each rounded result. This shows where a formula cancels."""

    class Noisy(np.ndarray):  # type: ignore[type-arg,unused-ignore]
        def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
            if "out" in options:
                options["out"] = tuple(map(plain, options["out"]))
            if "where" in options:
                options["where"] = plain(options["where"])
            result = getattr(ufunc, method)(*map(plain, inputs), **options)
            if ufunc.__name__ not in _EXACT and getattr(result, "dtype", None) == np.float64:
                result *= 1 + noise.step * signed_noise(noise.rng, result.shape)
            return noisy(result)

        def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
            return noisy(super().__array_function__(function, types, arguments, options))

    def plain(value: Any) -> Any:
        return value.view(np.ndarray) if isinstance(value, Noisy) else value

    def noisy(value: Any) -> Any:
        return np.asarray(value).view(Noisy) if getattr(value, "dtype", None) == np.float64 else value

    return [noisy(array) for array in arrays]
