"""Arrays whose arithmetic is slightly off, which shows where a reference's own formula cancels."""

from typing import Any

import numpy as np

from optest.dtypes import Array

# These never round, and references compare their results for equality.
_EXACT = frozenset(
    "absolute ceil clip copysign fabs floor floor_divide fmax fmin fmod heaviside maximum minimum negative "  # noqa: SIM905
    "nextafter positive remainder rint sign trunc".split()
)


def signed_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Random signs with sizes from 0.5 to 1.5: nothing stays put, and no two values move as one."""
    values = rng.uniform(-1, 1, shape)
    return np.asarray(values + np.copysign(0.5, values))


def noisy_arrays(arrays: list[Array], step: float, rng: np.random.Generator) -> list[Array]:
    """The same values, in arrays that multiply each rounded result computed from them by about 1 ± `step`."""

    class Noisy(np.ndarray):  # type: ignore[type-arg,unused-ignore]
        def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
            if "out" in options:
                options["out"] = tuple(map(plain, options["out"]))
            if "where" in options:
                options["where"] = plain(options["where"])
            result = getattr(ufunc, method)(*map(plain, inputs), **options)
            if ufunc.__name__ not in _EXACT and getattr(result, "dtype", None) == np.float64:
                result *= 1 + step * signed_noise(rng, result.shape)
            return noisy(result)

        def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
            return noisy(super().__array_function__(function, types, arguments, options))

    def plain(value: Any) -> Any:
        return value.view(np.ndarray) if isinstance(value, Noisy) else value

    def noisy(value: Any) -> Any:
        return np.asarray(value).view(Noisy) if getattr(value, "dtype", None) == np.float64 else value

    return [noisy(array) for array in arrays]
