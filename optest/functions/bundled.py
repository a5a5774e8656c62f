"""Fits a bundled op's spec to one example."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optest.cases.template import make_template
from optest.dtypes import canonical, name_of, widen
from optest.errors import UsageError, suggestion
from optest.functions.binding import Binding, library_of
from optest.functions.example import ExampleCall
from optest.functions.probe import Probe
from optest.functions.sizes import Shapes, fixed_shapes
from optest.functions.specs import held, with_drawn_cases
from optest.functions.stated import dim_of, stated_shapes
from optest.reference import Rejected, reference_of
from optest.spec import catalogue
from optest.spec.model import CaseSpec, Data, Formula, OpSpec


def find_spec(op: str) -> OpSpec:
    if (spec := catalogue.find(op)) is None:
        hint = suggestion(op, catalogue.bundled()) or " `optest list` names them."
        raise UsageError(f"There is no op called {op!r}.{hint}")
    if any(each.ragged for each in spec.inputs):
        raise UsageError(f"{op} takes a ragged batch, so check it with a Backend and `optest run`.")
    return spec


def bind(spec: OpSpec, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Binding, dict[str, Any]]:
    """The call, and its arguments by the spec's names. The attrs follow the inputs."""
    names = [*(each.name for each in spec.inputs), *spec.attrs]
    if len(args) > len(names):
        raise UsageError(f"{spec.op} takes {', '.join(names)}, but the example has {len(args)} arguments.")
    for name in kwargs:
        if name not in names[len(args) :]:
            raise UsageError(f"{spec.op} takes {', '.join(names)}, and no further {name!r}.{suggestion(name, names)}")
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    for each in spec.inputs:
        value = given.get(each.name)
        items = value if each.is_list and isinstance(value, list | tuple) else [None] if each.is_list else [value]
        if not all(map(library_of, items)) and not (each.optional and value is None):
            raise UsageError(f"{spec.op} needs {'a list of arrays' if each.is_list else 'an array'} for {each.name}.")
    if missing := sorted(spec.required - given.keys()):
        raise UsageError(f"{spec.op} also needs {', '.join(missing)}.")
    return Binding.of(names, args, kwargs), given


def fitted_spec(
    spec: OpSpec,
    example: ExampleCall,
    given: Mapping[str, Any],
    dtypes: Sequence[str],
    stated: Mapping[str, Any] | None,
) -> OpSpec:
    """It keeps what the spec knows of values and tolerances. The ranks, the attrs and the dtypes are the example's."""
    if unknown := [dtype for dtype in dtypes if dtype not in spec.dtypes]:
        raise UsageError(f"The spec of {spec.op} has no {unknown[0]}, only {', '.join(spec.dtypes)}.")
    attrs = {name: _plain(given.get(name, default)) for name, default in spec.attrs.items()}
    parts = {each.name: _parts(each.name, given.get(each.name)) for each in spec.inputs}
    lists = {each.name for each in spec.inputs if each.is_list}

    def grouped(values: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: tuple(values[part] for part in each) for name, each in parts.items()}
        return {name: each if name in lists else each[0] if each else None for name, each in own.items()}

    shaped = grouped({name: Data(shape=array.shape) for name, array in example.values.items()})
    template = make_template(spec, CaseSpec("", inputs=shaped, attrs=attrs))
    slots = dict(zip((part for each in parts.values() for part in each), template.slots, strict=True))
    inputs = []
    for each in spec.inputs:
        own = [name_of(example.values[part]) for part in parts[each.name]]
        dtype = own[0] if own and (each.dtype or own[0] != example.dtype) else each.dtype
        inputs.append(replace(each, dtype=dtype, optional=not own))
    spec = replace(spec, inputs=tuple(inputs), attrs=attrs, attr_ranges=held(attrs), required=frozenset())
    wide = {name: widen(array) for name, array in example.values.items()}
    try:
        lists_of = {name: list(each) if name in lists else each for name, each in grouped(wide).items()}
        reference_of(spec).evaluate({"dtype": example.dtype, **attrs, **lists_of})
    except Rejected as error:
        raise UsageError(f"The reference of {spec.op} raises on the example: {str(error).rstrip('.')}.") from error
    dims = {
        (part, axis): dim.code.source if isinstance(dim, Formula) else str(dim)
        for part, slot in slots.items()
        for axis, dim in enumerate(slot.dims)
    }
    shapes = Shapes(dims, template.sizes)
    if stated is not None:
        probe = Probe(spec, example.dtype, wide)
        shapes = stated_shapes(stated, probe, lambda: Shapes({**fixed_shapes(probe).dims, **dims}, template.sizes))
    inputs = [
        each
        if each.is_list or not parts[each.name]
        else replace(each, shape=tuple(dim_of(shapes.dims[each.name, at], attrs) for at in range(wide[each.name].ndim)))
        for each in inputs
    ]
    literal = grouped({name: example.data(name) for name in example.values})
    case = CaseSpec("example", inputs=literal, attrs=attrs, dtypes=tuple(dtypes), generate=False)
    spec = replace(spec, inputs=tuple(inputs), dtypes=tuple(dtypes), cases=(case,))
    return with_drawn_cases(
        spec, shapes.sizes, {name: shaped[name] for name in parts if name in lists or not parts[name]}
    )


def _parts(name: str, value: Any) -> list[str]:
    """The binding's names for an input's arrays."""
    return (
        [f"{name}_{place}" for place in range(len(value))]
        if isinstance(value, list | tuple)
        else [name][: value is not None]
    )


def _plain(attr: Any) -> Any:
    if isinstance(attr, list | tuple):
        return [_plain(item) for item in attr]
    if isinstance(attr, bool | int | float | str | None):
        return attr
    return attr.item() if hasattr(attr, "item") and not isinstance(attr, type) else dtype_name(attr) or attr


def dtype_name(dtype: Any) -> str | None:
    """From a name, or any library's dtype."""
    return canonical(str(getattr(dtype, "__name__", dtype)).rpartition(".")[2])
