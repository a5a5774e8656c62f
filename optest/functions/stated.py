"""Reads `shapes=`, and turns sizes as text into a spec's."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from optest.cases.template import bind_sizes
from optest.errors import SpecError, UsageError, suggestion
from optest.functions.probe import Axis, Probe
from optest.functions.sizes import Shapes
from optest.spec.code import read_formula
from optest.spec.model import BATCH, Code, Dim, Formula, InputSpec, OpSpec
from optest.spec.node import Node


def dim_of(text: str, attrs: Mapping[str, Any]) -> Dim:
    if text.isdecimal():
        return int(text)
    if text.isidentifier() and text not in attrs:
        return text
    return read_formula(Node(Path("shapes"), 1, text), tuple(attrs))


def names_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d]\w*", text)


def stated_shapes(stated: Mapping[str, Any], example: Probe, learn: Callable[[], Shapes]) -> Shapes:
    """The sizes of an input that is not in `stated` are learnt, and follow the stated ones to which they are tied."""
    if not isinstance(stated, Mapping):
        raise UsageError(f'`shapes` takes a mapping, such as {{"x": "m k"}}, not {stated!r}.')
    dims: dict[Axis, str] = {}
    for name, shape in stated.items():
        if name not in example.values:
            hint = suggestion(str(name), example.values)
            arrays = ", ".join(example.values)
            raise UsageError(f"`shapes` names {name!r}, but the reference's array arguments are {arrays}.{hint}")
        words = _words(name, shape, example.values[name].shape)
        dims |= {(name, axis): word for axis, word in enumerate(words)}
    sizes = _solve(dims, example)
    if all(name in stated or not array.ndim for name, array in example.values.items()):
        return Shapes(dims, sizes)
    learnt = learn()
    # A learnt size is replaced by what the user calls it, where an axis has just that size.
    meant = {learnt.dims[axis]: dim for axis, dim in dims.items() if not learnt.dims[axis].isdecimal()}
    tied = {name: axis for axis in dims for name in names_in(learnt.dims[axis])}
    for axis, dim in learnt.dims.items():
        if axis in dims:
            continue
        if dim in meant:
            dims[axis] = meant[dim]
        elif other := next((tied[name] for name in names_in(dim) if name in tied), None):
            mine, theirs = example.size(axis), example.size(other)
            dims[axis] = f"({dims[other]}) + {mine - theirs}" if "+" in dim else f"({dims[other]}) * {mine} // {theirs}"
        else:
            dims[axis] = dim
            sizes |= {name: learnt.sizes[name] for name in names_in(dim)}
    return Shapes(dims, sizes)


def _words(name: str, shape: Any, actual: tuple[int, ...]) -> list[str]:
    if isinstance(shape, str):
        text = re.sub(r"\s*([-+*/%]+)\s*", r"\1", shape.replace("…", BATCH)).strip()
        text = text[1:-1] if re.fullmatch(r"\[.*\]|\([^()]*\)", text) else text
        words = text.replace(",", " ").split()
    elif isinstance(shape, Sequence):
        words = [BATCH if each is Ellipsis else str(each).strip() for each in shape]
    else:
        raise UsageError(f'The shape of {name} must be text, such as "m k", not {shape!r}.')
    if words.count(BATCH) == 1 and len(actual) >= len(words) - 1:
        place = words.index(BATCH)
        words[place : place + 1] = [f"batch{axis}" for axis in range(len(actual) - len(words) + 1)]
    if len(words) != len(actual) or BATCH in words:
        raise UsageError(f"`shapes` gives {name} as {shape!r}, but in the example it is {actual}.")
    return words


def _solve(dims: Mapping[Axis, str], example: Probe) -> dict[str, int]:
    """The example's value for each name."""
    attrs = example.spec.attrs
    sizes: dict[str, int] = {}
    for axis, text in sorted(dims.items(), key=lambda item: (not item[1].isidentifier(), len(names_in(item[1])))):
        size = example.size(axis)
        if clash := next((name for name in names_in(text) if name in example.values), None):
            raise UsageError(f"`shapes` calls a size {clash}, which is the name of an input.")
        try:
            dim = dim_of(text, attrs)
            alone = OpSpec("", (InputSpec("x", (dim,)),), Code(lambda _: None))
            sizes = dict(bind_sizes(alone, {"x": [(size,)]}, sizes, attrs))
            found = dim.code.function({**attrs, **sizes}) if isinstance(dim, Formula) else sizes.get(text, dim)
        except (SpecError, ArithmeticError, TypeError, ValueError):
            raise UsageError(f"`shapes` gives {axis[0]} the size {text!r}, which is no name or formula.") from None
        except (NameError, KeyError):
            found = None
        if found != size:
            elsewhere = f", and {text} is {found} elsewhere" if found is not None and not text.isdecimal() else ""
            raise UsageError(
                f"`shapes` calls axis {axis[1]} of {axis[0]} {text}, but in the example it is {size}{elsewhere}."
            )
    return sizes
