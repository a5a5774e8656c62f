"""Turns a YAML file into a validated OpSpec."""

from dataclasses import replace
from pathlib import Path

from optest.dtypes import FLOATS, is_float
from optest.spec import keys, signature, yaml_reader
from optest.spec.code import Scope, read_code
from optest.spec.data import check_elements
from optest.spec.declared import read_cases
from optest.spec.elements import count_elements
from optest.spec.fields import read_distinct, read_dtypes, read_id_part
from optest.spec.libraries import read_library, read_reference
from optest.spec.limits import MAX_ELEMENTS
from optest.spec.model import Code, InputSpec, OpSpec
from optest.spec.node import Node
from optest.spec.ranges import read_attr_ranges
from optest.spec.tolerances import read_tolerances

_SPEC_FOLDERS = ("specs", "optest_specs")


def load_spec(path: Path | str, max_elements: int = MAX_ELEMENTS) -> OpSpec:
    """Raises SpecError, with the file, the line and the cause, at the first fault."""
    root = yaml_reader.read(path)
    _check_format(root)
    fields = root.fields(keys.SPEC, keys.REQUIRED)

    def field(name: str) -> Node:
        return fields.get(name) or Node(root.file, root.line, "")

    op = read_id_part(field("op"), "an op")
    scope = signature.read_scope(field("inputs"), field("attrs"))
    inputs = signature.read_inputs(field("inputs"), scope)
    updates = read_distinct(field("updates").words(), lambda item: item.choice(scope.inputs, "input"))
    outputs = signature.read_outputs(
        field("outputs"), scope, [each for name in updates for each in inputs if each.name == name]
    )
    dtypes = read_dtypes(fields["dtypes"]) if "dtypes" in fields else FLOATS
    defaults = {key.text(): value for key, value in field("attrs").entries()}
    required = frozenset(name for name, value in defaults.items() if value.value == "required" and not value.style)
    dtype_attrs = signature.dtype_attrs(scope.attrs, outputs)
    grad = read_distinct(field("grad").words(), lambda item: _differentiable(item, inputs, dtypes))
    library = read_library(field("library"), field("reference"), scope)
    with_expected = replace(scope, others=(*scope.others, "expected", "got"))
    spec = OpSpec(
        op=op,
        inputs=inputs,
        reference=read_reference(field("reference"), scope, library, needs_result=not updates),
        path=root.file,
        family=family_of(root.file),
        summary=" ".join(fields["summary"].text("a sentence").split()) if "summary" in fields else "",
        attrs={
            name: None if name in required else signature.read_attr(value, None, is_dtype=name in dtype_attrs)
            for name, value in defaults.items()
        },
        required=required,
        outputs=outputs,
        updates=updates,
        library=library,
        dtypes=dtypes,
        tolerance=read_tolerances(field("tolerance"), dtypes, keys.TOLERANCE),
        grad=grad,
        grad_tolerance=read_tolerances(field("grad_tolerance"), dtypes, keys.GRAD_TOLERANCE),
        floor=_code_with_reason(field("floor"), keys.FLOOR, "scale", scope),
        grad_floor=_code_with_reason(field("grad_floor"), keys.GRAD_FLOOR, "scale", scope),
        grad_floor_inputs=_floored_inputs(field("grad_floor"), grad),
        undefined=_code_with_reason(field("undefined"), keys.UNDEFINED, "where", scope),
        grad_undefined=_code_with_reason(field("grad_undefined"), keys.UNDEFINED, "where", scope),
        exact_nans="exact_nans" in fields and fields["exact_nans"].boolean(),
        conventions={
            reason.text("a reason"): read_code(code, with_expected)
            for reason, code in field("conventions").entries("a mapping from a reason to code")
        },
        skip_generated={
            glob.text("a glob"): reason.text("the reason for leaving these cases out")
            for glob, reason in field("skip_generated").entries("a mapping from a glob to a reason")
        },
    )
    spec = replace(spec, attr_ranges=read_attr_ranges(field("attr_ranges"), spec.attrs, dtype_attrs))
    check_elements(count_elements(inputs, {}, {}, spec.attrs), field("inputs"), max_elements)
    cases = read_cases(field("cases"), spec, max_elements)
    if required and all(case.raises for case in cases):
        name = next(name for name in defaults if name in required)
        raise defaults[name].error(f"The attr {name!r} is required, so the spec needs a case that gives it a value.")
    return replace(spec, cases=cases)


def family_of(path: Path) -> str:
    """The name of the spec's folder, where that lies inside a folder of specs."""
    folder = path.resolve().parent
    inside = folder.name not in _SPEC_FOLDERS and any(parent.name in _SPEC_FOLDERS for parent in folder.parents)
    return folder.name if inside else "project"


def _check_format(root: Node) -> None:
    """Comes first, so that a newer format is not refused for its new keys."""
    for key, value in root.entries("a spec: a mapping with the keys op, inputs and reference"):
        if key.value == "format" and not value.is_null and value.number("the format's number") != keys.FORMAT:
            hint = " Upgrade optest." if value.number() > keys.FORMAT else ""
            raise value.error(f"This spec has format {value.value}, and this optest reads format {keys.FORMAT}.{hint}")


def _differentiable(node: Node, inputs: tuple[InputSpec, ...], dtypes: tuple[str, ...]) -> str:
    name = node.text("the name of an input")
    described = {each.name: each for each in inputs}
    if name not in described:
        raise node.unknown("input", described)
    fixed = described[name].dtype
    if not any(map(is_float, [fixed] if fixed else dtypes)):
        raise node.error(f"The input {name!r} is never a float, so it has no gradient.")
    return name


def _floored_inputs(floor: Node, grad: tuple[str, ...]) -> tuple[str, ...]:
    named = None if floor.is_null else floor.fields(keys.GRAD_FLOOR).get("inputs")
    return read_distinct(named.words(), lambda item: item.choice(grad, "differentiable input")) if named else ()


def _code_with_reason(node: Node, table: keys.Table, key: str, scope: Scope) -> Code | None:
    if node.is_null:
        return None
    fields = node.fields(table, required=(key, "reason"))
    fields["reason"].text("a reason")
    return read_code(fields[key], scope)
