"""Reads an OpTest's inputs, attrs and outputs, which are written in PaddlePaddle's idiom."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from optest.backend import Backend
from optest.cases.case import Case
from optest.dtypes import Array, name_of
from optest.errors import UsageError, suggestion
from optest.harness.calls import call_forward
from optest.ragged import Ragged
from optest.spec.model import Code, InputSpec, OpSpec
from optest.values import leaves, map_leaves


def spelt_as(name: str, names: Iterable[str], what: str) -> str:
    """The one of `names` that `name` is, without regard to case."""
    known = list(names)
    matches = [name] if name in known else [each for each in known if each.lower() == name.lower()]
    if not matches:
        hint = suggestion(name.lower(), known) or f" There are: {', '.join(known) or 'none'}."
        raise UsageError(f"{name!r} is not {what}.{hint}")
    return matches[0]


def read_value(value: Any) -> Any:
    """An array; (array, lod) for a ragged batch; or a list of arrays, or of (name, array) pairs."""
    if value is None or isinstance(value, Ragged):
        return value
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
        return read_value(value[1])
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], list | tuple):
        data, lod = value
        return Ragged(np.asarray(data), lod if lod and np.ndim(lod[0]) else [lod])
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray | tuple):
        return [read_value(item) for item in value]
    return np.asarray(value)


def _plain(attr: Any) -> Any:
    if isinstance(attr, list | tuple):
        return [_plain(item) for item in attr]
    if isinstance(attr, np.dtype) or (isinstance(attr, type) and issubclass(attr, np.generic)):
        return np.dtype(attr).name
    return attr.tolist() if isinstance(attr, np.ndarray | np.generic) else attr


def _layout(array: Array) -> str:
    return "" if array.flags.c_contiguous else "transposed" if array.flags.f_contiguous else "strided"


def read_case(name: str, spec: OpSpec | None, inputs: Mapping[str, Any], attrs: Mapping[str, Any], seed: int) -> Case:
    values = {key: read_value(value) for key, value in inputs.items()}
    attrs = {key: _plain(value) for key, value in attrs.items()}
    typed = leaves(list(values.values()))
    if spec is not None:
        names = [each.name for each in spec.inputs]
        values = {spelt_as(key, names, f"an input of {spec.op}"): value for key, value in values.items()}
        attrs = {spelt_as(key, spec.attrs, f"an attr of {spec.op}"): value for key, value in attrs.items()}
        absent = [each.name for each in spec.inputs if each.name not in values and not each.optional]
        if missing := [*absent, *sorted(spec.required - set(attrs))]:
            raise UsageError(f"{spec.op} also needs {', '.join(missing)}.")
        values, attrs = {key: values.get(key) for key in names}, {**spec.attrs, **attrs}
        typed = leaves([values[each.name] for each in spec.inputs if each.dtype is None]) or typed
    if not typed:
        raise UsageError("self.inputs holds no array.")
    layouts = {position: _layout(array) for position, array in enumerate(leaves(list(values.values())))}
    return Case(name, name_of(typed[0]), values, attrs, seed, layouts)


def own_spec(op: str, case: Case, backend: Backend, grad: Iterable[str] = ()) -> OpSpec:
    """For an op with no spec: one whose reference is the backend's own kernel, in float64."""

    def reference(scope: Mapping[str, Any]) -> Any:
        inputs = {name: map_leaves(np.asarray, scope[name]) for name in case.inputs}
        wide = Case(case.name, "float64", inputs, {name: scope[name] for name in case.attrs})
        return map_leaves(np.array, call_forward(backend, op, wide).result)

    return OpSpec(op, tuple(map(InputSpec, case.inputs)), Code(reference), family="project", grad=tuple(grad))
