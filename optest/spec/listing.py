"""Describes specs in a line each, for `optest list` and the docs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from optest.dtypes import FLOATS, INTEGERS, NAMES
from optest.spec.model import InputSpec, OpSpec

LEGEND = (
    "Inputs come before the semicolon, and attrs after it. `*x` has a gradient, `x?` is optional, and `x[]` is a list "
    "of tensors. `floats` are float16, bfloat16, float32 and float64; `integers` are int8 to int64 and uint8 to uint64."
)
_GROUPS = {"floats": FLOATS, "integers": INTEGERS}


def signature(spec: OpSpec) -> str:
    inputs = ", ".join(_input(each, spec) for each in spec.inputs)
    attrs = ", ".join(name if name in spec.required else f"{name}={value!r}" for name, value in spec.attrs.items())
    outputs = f" -> {', '.join(each.name for each in spec.outputs)}" if len(spec.outputs) > 1 else ""
    return f"{spec.op}({'; '.join(filter(None, [inputs, attrs]))}){outputs}"


def _input(described: InputSpec, spec: OpSpec) -> str:
    name = "*" * (described.name in spec.grad) + described.name + "[]" * described.is_list + "?" * described.optional
    kind = " ".join(filter(None, ["ragged" * described.ragged, described.dtype]))
    return f"{name}: {kind}" if kind else name


def dtype_summary(dtypes: Sequence[str]) -> str:
    group_of = {name: group for group, names in _GROUPS.items() if set(names) <= set(dtypes) for name in names}
    return ", ".join(dict.fromkeys(group_of.get(name, name) for name in NAMES if name in dtypes))


def by_family(specs: Iterable[OpSpec]) -> list[tuple[str, list[OpSpec]]]:
    ordered = sorted(specs, key=lambda spec: (spec.family, spec.op))
    return [(family, list(members)) for family, members in groupby(ordered, lambda spec: spec.family)]


def as_text(specs: Sequence[OpSpec], backends: Mapping[str, str]) -> str:
    """One line for each op, so that grep works. `backends` has a text for each op."""
    lines = []
    for family, members in by_family(specs):
        rows = [(signature(spec), dtype_summary(spec.dtypes), backends[spec.op]) for spec in members]
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines += [family, *(f"  {a:{first}}  {b:{second}}  {c}".rstrip() for a, b, c in rows), ""]
    return "\n".join([*lines, LEGEND.replace("`", "")])


def as_markdown(specs: Sequence[OpSpec], backends: Mapping[str, str] | None) -> str:
    lines = ["# Ops", "", f"{len(specs)} ops, as `optest list --markdown` prints them.", "", LEGEND]
    heads = ["Op", "Dtypes", "Summary", *([] if backends is None else ["Backends"])]
    for family, members in by_family(specs):
        lines += ["", f"## {_escape(family)}", "", _row(heads), "|" + "---|" * len(heads)]
        for spec in members:
            cells = [_code(signature(spec)), dtype_summary(spec.dtypes), _escape(spec.summary)]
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
