"""Finds the whole numbers that a reference names, since one of them may be a marker such as `ignore_index`."""

from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Any

from optest.functions.binding import is_module

_LIBRARIES = ("torch", "jax", "numpy", "scipy")


def numbers_named_by(reference: Any) -> tuple[int, ...]:
    """In its code, its defaults, and the variables that it reads.

    A library's own are left out: a kernel for `F.cross_entropy(x, target)` need not know of -100.
    """
    return tuple(sorted({value for value in _values(reference) if type(value) is int}))


def _values(function: Any) -> Iterator[Any]:
    if isinstance(function, partial):
        yield from (*function.args, *function.keywords.values(), *_values(function.func))
    elif str(getattr(function, "__module__", "")).partition(".")[0] in _LIBRARIES:
        return
    elif is_module(function):
        yield from (*vars(function).values(), *_values(function.forward))
    elif code := getattr(function, "__code__", None):
        yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        yield from _in_code(code, function.__globals__)
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:  # It has no value yet.
                continue


def _in_code(code: CodeType, names: dict[str, Any]) -> Iterator[Any]:
    yield from map(names.get, code.co_names)
    for constant in code.co_consts:
        yield from _in_code(constant, names) if isinstance(constant, CodeType) else [constant]
