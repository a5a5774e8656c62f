"""Describes specs in a line each, for `optest list` and the docs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from optest.dtypes import FLOATS, INTEGERS, NAMES
from optest.spec.model import CaseSpec, Data, InputSpec, OpSpec
from optest.values import Raw

LEGEND = (
    "Inputs come before the semicolon, and attrs after it. `*x` has a gradient, `x?` is optional, and `x[]` is a list "
    "of tensors. `floats` are float16, bfloat16, float32 and float64; `integers` are int8 to int64 and uint8 to "
    "uint64. An attr's types are those of the values that its spec tries."
)
_GROUPS = {"floats": FLOATS, "integers": INTEGERS}


def signature(spec: OpSpec) -> str:
    inputs = ", ".join(_input(each, spec) for each in spec.inputs)
    attrs = ", ".join(_attr(name, spec) for name in spec.attrs)
    outputs = f" -> {', '.join(each.name for each in spec.outputs)}" if len(spec.outputs) > 1 else ""
    return f"{spec.op}({'; '.join(filter(None, [inputs, attrs]))}){outputs}"


def _input(described: InputSpec, spec: OpSpec) -> str:
    name = "*" * (described.name in spec.grad) + described.name + "[]" * described.is_list + "?" * described.optional
    kind = " ".join(filter(None, ["ragged" * described.ragged, described.dtype]))
    return f"{name}: {kind}" if kind else name


def _attr(name: str, spec: OpSpec) -> str:
    values = [case.attrs[name] for case in spec.cases if not case.raises]
    if tried := spec.attr_ranges.get(name):
        values += tried.bounds or tried.values
    if name in spec.required:
        return f"{name}: {_union(values)}"
    return f"{name}: {_union([spec.attrs[name], *values])} = {spec.attrs[name]!r}"


def _union(values: Sequence[Any]) -> str:
    """The annotation that fits all of `values`: plain types, then lists, then None."""
    lists = [value for value in values if isinstance(value, list | tuple)]
    names = sorted({type(value).__name__ for value in values if not isinstance(value, list | tuple | None)})
    if lists:
        items = [item for each in lists for item in each]
        names.append(f"list[{_union(items)}]" if items else "list")
    return " | ".join(names + ["None"] * any(value is None for value in values))


def _refusals(spec: OpSpec) -> str:
    """The names of the cases that must raise, by their exception."""
    groups: dict[str, dict[str, None]] = {}
    for case in spec.cases:
        if case.raises:
            groups.setdefault(case.raises.__name__, {})[case.group or case.name] = None
    return "; ".join(f"{error}: {', '.join(names)}" for error, names in groups.items())


def _bad_arguments(case: CaseSpec, spec: OpSpec) -> str:
    inputs = [_given(name, value) for name, value in case.inputs.items()]
    changed = (name for name in spec.attrs if name in spec.required or case.attrs[name] != spec.attrs[name])
    sizes = [f"{name}={size}" for name, size in case.sizes.items()]
    return ", ".join([*inputs, *sizes, *(f"{name}={case.attrs[name]!r}" for name in changed)])


def _given(name: str, value: Any) -> str:
    if isinstance(value, Raw):
        return f"{name}={value.value!r} (no array)"
    if isinstance(value, Data):
        data = (
            f"={value.values}" if value.values is not None else f" of shape {value.shape}" * (value.shape is not None)
        )
        notes = [value.dtype, value.lod and f"lod {[list(level) for level in value.lod]}"]
        return " ".join([name + data, *(f"({note})" for note in notes if note)])
    if value:
        return ", ".join(_given(f"{name}[{at}]", item) for at, item in enumerate(value))
    return f"{name}={None if value is None else []}"


def dtype_summary(dtypes: Sequence[str]) -> str:
    group_of = {name: group for group, names in _GROUPS.items() if set(names) <= set(dtypes) for name in names}
    return ", ".join(dict.fromkeys(group_of.get(name, name) for name in NAMES if name in dtypes))


def by_family(specs: Iterable[OpSpec]) -> list[tuple[str, list[OpSpec]]]:
    ordered = sorted(specs, key=lambda spec: (spec.family, spec.op))
    return [(family, list(members)) for family, members in groupby(ordered, lambda spec: spec.family)]


def as_text(specs: Sequence[OpSpec], backends: Mapping[str, str] | None, in_detail: bool) -> str:
    """One line for each op, so that grep works. `in_detail` gives each bad argument a line below it."""
    lines = []
    for family, members in by_family(specs):
        lines.append(family)
        for spec in members:
            refusals = "" if in_detail else _refusals(spec)
            cells = [signature(spec), dtype_summary(spec.dtypes), backends[spec.op] if backends else ""]
            lines.append("  " + "   ".join(filter(None, [*cells, refusals and f"raises {refusals}"])))
            lines += [
                f"    raises {case.raises.__name__} for {case.group or case.name}: {_bad_arguments(case, spec)}"
                for case in spec.cases
                if in_detail and case.raises
            ]
        lines.append("")
    return "\n".join([*lines, LEGEND.replace("`", "")])


def as_markdown(specs: Sequence[OpSpec], backends: Mapping[str, str] | None) -> str:
    lines = ["# Ops", "", f"{len(specs)} ops, as `optest list --markdown` prints them.", "", LEGEND]
    lines += ["", "*Must raise* names the error cases. `optest list OP` shows their arguments."]
    heads = ["Op", "Dtypes", "Summary", "Must raise", *([] if backends is None else ["Backends"])]
    for family, members in by_family(specs):
        lines += ["", f"## {_escape(family)}", "", _row(heads), "|" + "---|" * len(heads)]
        for spec in members:
            cells = [
                _code(signature(spec)),
                dtype_summary(spec.dtypes),
                _escape(spec.summary),
                _escape(_refusals(spec)),
            ]
            lines.append(_row(cells if backends is None else [*cells, _escape(backends[spec.op])]))
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}" if len(fence) == 1 else f"{fence} {text} {fence}"


def _escape(text: str) -> str:
    """Text that Markdown shows as it is, but for its `code spans`."""
    special = r"[\\*<&`~]|\](?=\()|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(rf"((?<!`)`[^`]+`(?!`))|{special}", lambda match: match[1] or "\\" + match[0], text)
