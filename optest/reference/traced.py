"""An array that writes what NumPy does with it on a tape."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from optest.dtypes import Array
from optest.reference.tape import CONSTANT, Places, Pull, Tape, Untraceable

Rule = Callable[..., Any]

_FUNCTIONS_AS_METHODS = frozenset(
    "all any argmax argmin argsort clip cumprod cumsum diagonal dot max mean min prod ravel repeat round squeeze std "  # noqa: SIM905
    "sum swapaxes take var".split()
)


class Traced(NDArrayOperatorsMixin):
    """It is no ndarray, so code that would lose track of it raises Untraceable instead."""

    def __init__(self, tape: Tape, rule_for: Callable[[Any, str], Rule], value: Array, places: Places) -> None:
        self.tape, self.value, self._rule_for = tape, np.asarray(value), rule_for
        self.is_sum = self.is_mean = self.is_exp = False
        self._start = places if isinstance(places, int) else None
        self._places = None if isinstance(places, int) else np.asarray(places)

    def like(self, value: Array, places: Places) -> "Traced":
        return Traced(self.tape, self._rule_for, value, places)

    def step(self, result: Any, operands: Sequence[Any], pull: Pull, *saved: Any) -> "Traced":
        """`result`, as one that was computed from `operands`."""
        sources = [
            (each.compact_places if isinstance(each, Traced) else None, np.shape(plain(each))) for each in operands
        ]
        result = np.asarray(result)
        return self.like(result, self.tape.record(result, sources, pull, saved))

    @property
    def places(self) -> Array:
        if self._places is None:
            assert self._start is not None
            self._places = np.arange(self._start, self._start + self.value.size).reshape(self.value.shape)
        return self._places

    @property
    def compact_places(self) -> Places:
        untouched = self._places is None or not self.tape.written_to
        return self._start if self._start is not None and untouched else self.places

    def moved(self, move: Callable[[Array], Any]) -> "Traced":
        return self.like(move(self.value), np.asarray(move(self.places)))

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Untraceable("it makes a plain array")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        result = self._rule_for(ufunc, method)(*inputs, **options)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return self._rule_for(function, "")(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.value, name)
        if name in ("T", "mT"):
            return self.moved(lambda array: getattr(array, name))
        if name in ("transpose", "copy", "flatten"):
            return lambda *arguments, **options: self.moved(lambda array: getattr(array, name)(*arguments, **options))
        if name in _FUNCTIONS_AS_METHODS:
            return partial(getattr(np, name), self)
        raise AttributeError(name)

    def reshape(self, *shape: Any) -> "Traced":
        places = self.compact_places
        return self.like(self.value.reshape(*shape), places if isinstance(places, int) else places.reshape(*shape))

    def astype(self, dtype: Any, **options: Any) -> Any:
        result = self.value.astype(dtype)
        return result if result.dtype.kind in "biu" else self.step(result, [self], lambda gradient: [gradient])

    def __getitem__(self, index: Any) -> "Traced":
        return self.moved(lambda array: array[index])

    def __setitem__(self, index: Any, other: Any) -> None:
        self.tape.before_a_write()
        self.places[index] = other.places if isinstance(other, Traced) else CONSTANT
        self.value[index] = plain(other)

    def __len__(self) -> int:
        return len(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)


def plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return value.value if isinstance(value, Traced) else value


def places_of(value: Any) -> Array:
    return value.places if isinstance(value, Traced) else np.full(np.shape(value), CONSTANT)


def first_traced(values: Sequence[Any]) -> Traced:
    for value in values:
        if isinstance(value, Traced):
            return value
    raise Untraceable("it uses a computed float as an option")
