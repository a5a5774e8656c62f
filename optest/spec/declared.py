"""Reads a spec's declared cases."""

import builtins
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from optest.dtypes import NAMES
from optest.errors import suggestion
from optest.results import CHECKS, Check
from optest.spec import keys, signature
from optest.spec.data import Written, check_elements, check_lod, read_array
from optest.spec.elements import count_elements
from optest.spec.fields import SIZE, read_dtypes, read_id_part, read_shape
from optest.spec.limits import MAX_CASES
from optest.spec.model import BATCH, CaseSpec, Code, Data, InputSpec, OpSpec
from optest.spec.narrowing import fit
from optest.spec.node import Node
from optest.spec.sweeps import combinations
from optest.values import Raw

_EXCEPTIONS = {
    name: value for name, value in vars(builtins).items() if isinstance(value, type) and issubclass(value, Exception)
}


def read_cases(node: Node, spec: OpSpec, max_elements: int) -> tuple[CaseSpec, ...]:
    """The cases under `node`, for a spec that is complete but for them."""
    reader = _CaseReader(spec, max_elements)
    cases: dict[str, CaseSpec] = {}
    for key, value in node.entries("a mapping from each case's name to the case"):
        for case in reader.read(key, value, MAX_CASES - len(cases)):
            if case.name in cases:
                raise key.error(f"Two cases are named {case.name!r}: the other is on line {cases[case.name].line}.")
            cases[case.name] = case
    return tuple(cases.values())


@dataclass(frozen=True)
class _CaseReader:
    spec: OpSpec
    max_elements: int

    @cached_property
    def size_names(self) -> tuple[str, ...]:
        return signature.size_names(self.spec.inputs)

    @cached_property
    def dtype_attrs(self) -> frozenset[str]:
        return signature.dtype_attrs(tuple(self.spec.attrs), self.spec.outputs)

    def read(self, key: Node, node: Node, room: int) -> Iterator[CaseSpec]:
        spec, name = self.spec, read_id_part(key, "a case")
        fields = node.fields(keys.CASE, keep_null=("expect", "raises"))
        nothing = Node(key.file, key.line, "")
        raises = _exception(fields["raises"]) if "raises" in fields else None
        if raises and "expect" in fields:
            raise fields["expect"].error("A case either raises or has a result: drop `expect` or `raises`.")
        is_error = raises is not None

        given = fields.get("attrs", nothing).fields(spec.attrs, what="attr", keep_null=spec.attrs)
        attrs = {attr: self.attr(attr, value, is_error) for attr, value in given.items()}
        sizes = {self.size_name(size): value for size, value in fields.get("sizes", nothing).entries()}
        sizes_set = {size: _size(size, value) for size, value in sizes.items()}
        sweep = self.sweep(fields.get("sweep", nothing), {*attrs, *sizes}, is_error)
        if (count := math.prod(map(len, sweep.values()))) > room:
            shown = f"{MAX_CASES - room + count:,}" if count < 2**64 else "far more"
            raise key.error(f"The limit on cases in a spec is {MAX_CASES:,}, and {name!r} makes it {shown}.")
        if missing := [attr for attr in spec.attrs if attr in spec.required and attr not in {*attrs, *sweep}]:
            raise key.error(f"The case {name!r} does not give the required attr {missing[0]!r}.")

        inputs, arrays = self.inputs(fields.get("inputs", nothing), is_error)
        expect, results = self.expect(fields["expect"]) if "expect" in fields else (None, [])
        listed = self.dtypes(fields["dtypes"]) if "dtypes" in fields else None
        suited = fit(spec, listed, arrays, results)
        checks = self.checks(fields.get("checks"), is_error)
        generate = "generate" not in fields or fields["generate"].boolean()

        for suffix, chosen in combinations(sweep):
            stated = attrs | {each: value for each, value in chosen.items() if each in spec.attrs}
            case_attrs = {**spec.attrs, **stated}
            case_sizes = sizes_set | {each: value for each, value in chosen.items() if each not in spec.attrs}
            check_elements(count_elements(spec.inputs, arrays, case_sizes, case_attrs), key, self.max_elements)
            yield CaseSpec(
                name=name + suffix,
                line=key.line,
                group=name,
                inputs=inputs,
                attrs=case_attrs,
                sizes=case_sizes,
                dtypes=suited.narrowed(case_attrs, stated.values(), explicit=listed is not None),
                checks=checks,
                expect=expect,
                raises=raises,
                generate=generate,
            )

    def attr(self, name: str, node: Node, is_error: bool) -> Any:
        if is_error and node.style:
            # Text in the wrong place may be the very error.
            return node.plain()
        value = signature.read_attr(node, self.spec.attrs[name], is_dtype=name in self.dtype_attrs)
        is_output_dtype = any(isinstance(each.dtype, Code) and each.dtype.source == name for each in self.spec.outputs)
        if is_output_dtype and not is_error and value is not None and value not in NAMES:
            raise node.unknown("dtype", NAMES)
        return value

    def size_name(self, key: Node) -> str:
        name = signature.size_name(key.text())
        if name not in self.size_names:
            raise key.unknown("size", self.size_names)
        return name

    def sweep(self, node: Node, fixed: set[str], is_error: bool) -> dict[str, list[Any]]:
        sweep = {}
        for key, values in node.entries("a mapping from attrs or sizes to lists of values"):
            name = key.text() if key.text() in self.spec.attrs else signature.size_name(key.text())
            if name not in self.spec.attrs and name not in self.size_names:
                raise key.unknown("attr or size", (*self.spec.attrs, *self.size_names))
            if name in fixed:
                raise key.error(f"{name!r} is both set and swept in this case.")
            items = [values] if values.is_null and values.value else values.words()
            if not items:
                raise key.error(f"The sweep has no values for {name!r}, so the case would never run.")
            is_attr = name in self.spec.attrs
            sweep[name] = [self.attr(name, item, is_error) if is_attr else _size(name, item) for item in items]
        return sweep

    def dtypes(self, node: Node) -> tuple[str, ...]:
        listed = read_dtypes(node)
        for name in listed:
            if name not in self.spec.dtypes:
                raise node.error(f"{name} is not among the spec's dtypes: {', '.join(self.spec.dtypes)}.")
        return listed

    def checks(self, node: Node | None, is_error: bool) -> tuple[Check, ...]:
        if node is None:
            return ("error",) if is_error else ("output", "grad")
        listed = {item.choice(CHECKS, "check") for item in node.words()}
        if is_error and listed != {"error"}:
            raise node.error("A case with `raises` has only the check `error`.")
        if not is_error and "error" in listed:
            raise node.error("The check `error` needs `raises`.")
        if not listed or (listed == {"grad"} and not self.spec.grad):
            raise node.error("The spec has none of these checks, so the case would never run.")
        return tuple(check for check in CHECKS if check in listed)

    def inputs(self, node: Node, is_error: bool) -> tuple[dict[str, Any], dict[str, list[Written]]]:
        """Each input as the model holds it, and its arrays."""
        described = {each.name: each for each in self.spec.inputs}
        inputs: dict[str, Any] = {}
        arrays: dict[str, list[Written]] = {}
        for name, value in node.fields(described, what="input", keep_null=described).items():
            each, arrays[name] = described[name], []
            if value.is_null:
                if not (each.optional or is_error):
                    raise value.error(f"The input {name!r} has no value, and is not `optional`.")
                inputs[name] = None
            elif _is_raw(value):
                inputs[name] = _raw(value, is_error)
            else:
                arrays[name] = [
                    self.array(item, each, is_error) for item in (value.items() if each.is_list else [value])
                ]
                inputs[name] = tuple(array.data for array in arrays[name]) if each.is_list else arrays[name][0].data
        return inputs, arrays

    def array(self, node: Node, described: InputSpec, is_error: bool) -> Written:
        if _is_raw(node):
            raise node.error("`raw` stands for a whole input, not for one tensor of a list.")
        if not described.is_list and node.is_list and any(item.is_mapping for item in node.items()):
            raise node.error(f"This is a list of tensors, but the input {described.name!r} lacks `list: true`.")
        array = read_array(node, keys.DATA, max_elements=self.max_elements)
        if is_error:
            return array
        check_lod(array, node)
        if array.data.lod is not None and not described.ragged:
            raise node.error(f"This has a `lod`, but the input {described.name!r} lacks `ragged: true`.")
        if described.ragged and array.data.values is not None and array.data.lod is None:
            raise node.error(f"The input {described.name!r} is ragged: write it as {{values: ..., lod: ...}}.")
        return array

    def expect(self, node: Node) -> tuple[tuple[Data | tuple[Data, ...], ...], list[list[Written]]]:
        """Each output as the model holds it, and its arrays."""
        names = [each.name for each in self.spec.outputs]
        given = [key.value for key, _ in node.entries()] if node.is_mapping else None
        if not names and any(name in (given or ()) for name in self.spec.updates):
            names = list(self.spec.updates)
        by_name = given == names
        if len(names) > 1 and node.is_list and len(node.items()) == len(names):
            nodes = node.items()
        elif len(names) > 1 or by_name:
            found = node.fields(names, required=names, what="output")
            nodes = [found[name] for name in names]
        else:
            nodes = [node]
        outputs = [self.result(each) for each in nodes]
        return tuple(data for data, _ in outputs), [arrays for _, arrays in outputs]

    def result(self, node: Node) -> tuple[Data | tuple[Data, ...], list[Written]]:
        is_list = node.is_list and any(item.is_mapping for item in node.items())
        arrays = []
        for item in node.items() if is_list else [node]:
            if item.is_mapping:
                item.fields(keys.EXPECTED, required=["values"])
            arrays.append(read_array(item, keys.EXPECTED, max_elements=self.max_elements))
            check_lod(arrays[-1], item)
        return tuple(array.data for array in arrays) if is_list else arrays[0].data, arrays


def _size(name: str, node: Node) -> int | tuple[int, ...]:
    return read_shape(node) if name == BATCH else node.integer(SIZE, minimum=0)


def _exception(node: Node) -> type[Exception]:
    name = node.text("the name of a built-in exception, such as ValueError")
    if name not in _EXCEPTIONS:
        hint = suggestion(name, _EXCEPTIONS) or " Name a built-in one, such as ValueError or TypeError."
        raise node.error(f"Unknown exception {node.describe()}.{hint}")
    return _EXCEPTIONS[name]


def _is_raw(node: Node) -> bool:
    return isinstance(node.value, dict) and "raw" in node.value


def _raw(node: Node, is_error: bool) -> Raw:
    fields = node.fields(keys.DATA, keep_null=["raw"])
    if not is_error:
        raise node.error("`raw` is for error cases, and this case has no `raises`.")
    if len(fields) > 1:
        raise node.error("`raw` is handed over as it is, so no other key goes with it.")
    return Raw(fields["raw"].plain())
