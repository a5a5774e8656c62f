"""Reads one array of a declared case: a literal, or a way to draw it."""

import math
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any, Literal, cast

import numpy as np

from optest.dtypes import DTYPES, is_float
from optest.spec import keys
from optest.spec.fields import read_dtype, read_pair, read_shape
from optest.spec.limits import MAX_RANK
from optest.spec.model import Data
from optest.spec.node import Node
from optest.spec.scalars import SWITCHES

Number = int | float
Shape = tuple[int, ...]


@dataclass
class Written:
    """An array as its case gives it, with what is needed to check that it fits."""

    data: Data = field(default_factory=Data)
    shape: Shape | None = None
    numbers: list[tuple[Number, Node]] = field(default_factory=list)
    """Each literal element."""
    bounds: list[tuple[Number, Node]] = field(default_factory=list)
    """The ends of the range that values are drawn from."""

    def misfit(self, dtype: str) -> Node | None:
        """The first number that `dtype` cannot hold."""
        # Integers and bool are drawn from the part of a uniform range that they have.
        bounded = is_float(dtype) or (self.data.draw == "integers" and dtype != "bool")
        numbers = self.numbers + self.bounds if bounded else self.numbers
        return next((node for value, node in numbers if not _holds(dtype, value)), None)

    def underflows(self, dtype: str) -> bool:
        """Whether `dtype` rounds a literal to zero."""
        smallest = DTYPES[dtype].tiny * DTYPES[dtype].eps
        return any(0 < 2 * abs(value) <= smallest for value, _ in self.numbers)


def _holds(dtype: str, value: Number) -> bool:
    form = DTYPES[dtype]
    if form.kind == "float":
        return not form.max + form.overflow_margin <= abs(value) < math.inf
    return form.min <= value <= form.max and value == int(value)


def read_array(node: Node, table: keys.Table, *, max_elements: int) -> Written:
    fields = node.fields(table) if node.is_mapping else {"values": node}
    written = Written()
    ways = [name for name in ("values", *keys.DRAWS) if name in fields]
    if len(ways) > 1:
        raise fields[ways[1]].error(f"An array has one source, so {' and '.join(ways)} do not go together.")
    shape = written.shape = read_shape(fields["shape"]) if "shape" in fields else None
    if shape is not None:
        check_elements(elements_of(shape), fields["shape"], max_elements)
    values = None
    if "values" in fields:
        values, found = _literal(fields["values"], written.numbers, 0)
        if shape is None:
            written.shape = found
        elif shape != found:
            values = _reshaped([value for value, _ in written.numbers], found, shape, fields["values"])
    draw, parameters = _draw(fields, written)
    written.data = Data(
        values=values,
        shape=shape,
        draw=draw,
        parameters=parameters,
        dtype=read_dtype(fields["dtype"]) if "dtype" in fields else None,
        lod=_lod(fields["lod"]) if "lod" in fields else None,
        put=tuple(_put(item, written) for item in fields["put"].items()) if "put" in fields else (),
    )
    return written


def elements_of(shape: Shape) -> int:
    """An empty axis counts as one: generated cases give it a length."""
    return math.prod(max(size, 1) for size in shape)


def check_elements(count: int, node: Node, max_elements: int) -> None:
    if count > max_elements:
        shown = f"{count:,}" if count < 2**64 else "far more"
        raise node.error(
            f"The limit on elements in a case is {max_elements:,}, and this has {shown}. --max-elements raises it."
        )


def _element(node: Node) -> Number:
    value = node.as_number()
    if value is None:
        value = SWITCHES.get(str(node.value).lower()) if isinstance(node.value, str) else None
    if value is None:
        raise node.expected("a number, true or false")
    return value


def _literal(node: Node, numbers: list[tuple[Number, Node]], depth: int) -> tuple[Any, Shape]:
    if not node.is_list:
        numbers.append((_element(node), node))
        return numbers[-1][0], ()
    if depth == MAX_RANK:
        raise node.error(f"The limit on axes is {MAX_RANK}, and this literal's nesting is deeper.")
    rows, row_shape = [], None
    for item in node.items():
        row, shape = _literal(item, numbers, depth + 1)
        if row_shape not in (None, shape):
            raise item.error(f"The literal is ragged: an item of shape {shape} follows one of shape {row_shape}.")
        rows.append(row)
        row_shape = shape
    return rows, (len(rows), *(row_shape or ()))


def _reshaped(flat: list[Number], found: Shape, shape: Shape, node: Node) -> Any:
    """Nested lists of `shape`, from one number that fills it or from as many as it has."""
    if not found:
        return reduce(lambda row, size: [row] * size, reversed(shape), cast(Any, flat[0]))
    if (len(found) > 1 and flat) or len(flat) != math.prod(shape):
        raise node.error(f"The values have shape {list(found)}, but `shape` says {list(shape)}.")
    return np.array(flat, dtype=object).reshape(shape).tolist()


def _draw(
    fields: dict[str, Node], written: Written
) -> tuple[Literal["uniform", "normal", "integers"] | None, tuple[float, float]]:
    draw = next((name for name in keys.DRAWS if name in fields), None)
    if draw is None:
        return None, Data().parameters
    nodes = read_pair(fields[draw], "[mean, std]" if draw == "normal" else "[low, high]")
    first, second = (node.integer() if draw == "integers" else node.number() for node in nodes)
    if not (math.isfinite(first) and math.isfinite(second)):
        raise fields[draw].error(f"`{draw}` takes finite numbers. Use `put` to place a NaN or an infinity.")
    if draw == "normal" and second < 0:
        raise fields[draw].error(f"A standard deviation may not be negative, and this is {second}.")
    if draw != "normal" and first > second:
        raise fields[draw].error(f"The range is empty: {first} is above {second}.")
    written.bounds = [(first, nodes[0]), (second, nodes[1])]
    return draw, (first, second)


def _lod(node: Node) -> tuple[Shape, ...]:
    items = node.words()
    levels = [item.items() for item in items] if items and all(item.is_list for item in items) else [items]
    return tuple(tuple(each.integer("a length (a whole number, 0 or more)", 0) for each in level) for level in levels)


def check_lod(written: Written, node: Node) -> None:
    lod, shape = written.data.lod or (), written.shape
    for upper, lower in pairwise(lod):
        if sum(upper) != len(lower):
            raise node.error(f"A level of `lod` adds up to {sum(upper)}, but the next has {len(lower)} sequences.")
    if lod and shape is not None and shape[:1] != (sum(lod[-1]),):
        raise node.error(
            f"The lengths in `lod` add up to {sum(lod[-1])} rows, but the array has shape {list(shape)}. "
            "`lod` holds lengths, not offsets."
        )


def _put(node: Node, written: Written) -> tuple[Shape, Number]:
    fields = node.fields(keys.PUT, required=keys.PUT)
    index = tuple(each.integer("an index") for each in fields["at"].words())
    shape = written.shape
    if shape is not None and (
        len(index) > len(shape) or any(not -n <= i < n for i, n in zip(index, shape, strict=False))
    ):
        raise fields["at"].error(f"The index {list(index)} is outside the shape {list(shape)}.")
    written.numbers.append((_element(fields["value"]), fields["value"]))
    return index, written.numbers[-1][0]
