"""Reads an op's inputs, attrs and outputs."""

import math
import re
from typing import Any

from optest import dtypes
from optest.spec import keys
from optest.spec.code import Scope, as_python_reads, identifier, read_code, read_formula
from optest.spec.fields import SIZE, dtype_meant, read_axes, read_distinct, read_dtype, read_pair
from optest.spec.model import BATCH, Code, Dim, Formula, InputSpec, OutputSpec
from optest.spec.node import Node
from optest.spec.scalars import SWITCHES

_ALTERNATIVES = re.compile(r"\s+(?:or|if\s.*?\selse)\s+")


def described(node: Node) -> list[tuple[Node, Node]]:
    """(name, description) pairs from a mapping, or from a list of names and mappings."""
    pairs = []
    for item in node.words():
        pairs += item.entries() if item.is_mapping else [(item, Node(item.file, item.line, ""))]
    return pairs


def read_scope(inputs: Node, attrs: Node) -> Scope:
    input_names = read_distinct((key for key, _ in described(inputs)), lambda key: identifier(key, "input"))
    if not input_names:
        raise inputs.error("An op needs at least one input.")
    attr_keys = [key for key, _ in attrs.entries("a mapping from each attr to its default")]
    for key in attr_keys:
        if identifier(key, "attr") in input_names:
            raise key.error(f"{key.text()!r} names both an input and an attr.")
    return Scope(input_names, read_distinct(attr_keys, Node.text))


def read_inputs(node: Node, scope: Scope) -> tuple[InputSpec, ...]:
    return tuple(_input(position, value, scope) for position, (_, value) in enumerate(described(node)))


def _input(position: int, node: Node, scope: Scope) -> InputSpec:
    def seeing(count: int) -> Scope:
        return Scope(scope.inputs[:count], scope.attrs, later=scope.inputs[count:])

    fields = node.fields(keys.INPUT)
    return InputSpec(
        name=scope.inputs[position],
        shape=_pattern(fields["shape"], scope.attrs) if "shape" in fields else None,
        dtype=read_dtype(fields["dtype"]) if "dtype" in fields else None,
        domain=_domain(fields["domain"], seeing(position)) if "domain" in fields else None,
        constrain=read_code(fields["constrain"], seeing(position + 1)) if "constrain" in fields else None,
        ragged="ragged" in fields and fields["ragged"].boolean(),
        is_list="list" in fields and fields["list"].boolean(),
        optional="optional" in fields and fields["optional"].boolean(),
    )


def _pattern(node: Node, attrs: tuple[str, ...]) -> tuple[Dim, ...]:
    pattern = tuple(_dim(axis, attrs) for axis in read_axes(node))
    if pattern.count(BATCH) > 1:
        raise node.error(f"A shape may have {BATCH} only once.")
    return pattern


def _dim(node: Node, attrs: tuple[str, ...]) -> Dim:
    word = node.text("a size, a name or a formula")
    if node.is_null or (node.as_number() is not None and not word.isidentifier()):
        return node.integer(f"{SIZE}, or a name for one that varies", minimum=0)
    if word not in attrs and (word.isidentifier() or size_name(word) == BATCH):
        return size_name(word)
    return read_formula(node, attrs)


def size_name(word: str) -> str:
    """A size's name as a formula would read it. This also makes BATCH of a typeset ellipsis."""
    return as_python_reads(word)


def size_names(inputs: tuple[InputSpec, ...]) -> tuple[str, ...]:
    """The sizes that a case may set. Inputs with no shape share BATCH."""
    names: list[str] = []
    for each in inputs:
        for dim in (BATCH,) if each.shape is None else each.shape:
            names += dim.names if isinstance(dim, Formula) else [dim] if isinstance(dim, str) else []
    return tuple(dict.fromkeys(names))


def _domain(node: Node, scope: Scope) -> tuple[float | Code, float | Code]:
    low_node, high_node = read_pair(node, "[low, high]")
    low, high = _bound(low_node, scope, -math.inf), _bound(high_node, scope, math.inf)
    if not isinstance(low, Code) and not isinstance(high, Code) and low > high:
        raise node.error(f"The domain is empty: {low} is above {high}.")
    return low, high


def _bound(node: Node, scope: Scope, unbounded: float) -> float | Code:
    if node.is_null:
        return unbounded
    value = node.as_number()
    if value is not None and math.isnan(value):
        raise node.error("A domain's bound may not be NaN.")
    return read_code(node, scope) if value is None else value


def read_outputs(node: Node, scope: Scope, updated: list[InputSpec]) -> tuple[OutputSpec, ...]:
    """The named outputs and, after them, the inputs that the op writes in place."""
    pairs = described(node)
    for key, _ in pairs:
        if any(each.name == key.value for each in updated):
            raise key.error(f"{key.value!r} is under `updates`, so it is part of the result already.")
    names = read_distinct((key for key, _ in pairs), lambda key: key.text("the name of an output"))
    types = [value.fields(keys.OUTPUT).get("dtype") for _, value in pairs]
    outputs = tuple(
        OutputSpec(name, _output_dtype(dtype, scope) if dtype else None)
        for name, dtype in zip(names, types, strict=True)
    )
    return (*outputs, *(OutputSpec(each.name, each.dtype) for each in updated)) if outputs else ()


def _output_dtype(node: Node, scope: Scope) -> str | Code:
    word = node.text("a dtype, or code that gives one")
    if word not in scope.names and dtype_meant(word):
        return read_dtype(node)
    if word not in scope.names and word.isidentifier():
        raise node.unknown("dtype or attr", (*dtypes.NAMES, *scope.attrs))
    return read_code(node, scope)


def dtype_attrs(attrs: tuple[str, ...], outputs: tuple[OutputSpec, ...]) -> frozenset[str]:
    """The attrs whose values are dtypes: by their names, or because an output's dtype can be their value."""
    code = [output.dtype.source for output in outputs if isinstance(output.dtype, Code)]
    words = {word for source in code for word in _ALTERNATIVES.split(source)}
    return frozenset(name for name in attrs if name in words or name.lower().endswith("dtype"))


def read_attr(node: Node, default: Any, *, is_dtype: bool) -> Any:
    """An attr's value. Text is read as a bool or a number where the attr's default is one."""
    value = node.plain()
    if not isinstance(value, str):
        return value
    if is_dtype:
        return dtype_meant(value) or value
    if isinstance(default, bool):
        return SWITCHES.get(value.lower(), value)
    number = node.as_number() if isinstance(default, int | float) else None
    return value if number is None else number
