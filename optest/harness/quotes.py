"""Finds an attr whose number was written in quotes, so that the reference is not blamed for it."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from optest.cases.build import Recipe, build
from optest.cases.evaluation import evaluate
from optest.errors import SpecError
from optest.reference import Rejected
from optest.spec.model import OpSpec


def quoted_number(spec: OpSpec, recipe: Recipe, dtype: str) -> SpecError | None:
    """For a case that the reference refuses: an error, if it takes the case once such attrs are numbers."""
    attrs = recipe.template.source.attrs
    numbers = {name: _unquoted(value) for name, value in attrs.items()}
    quoted = [name for name in attrs if repr(numbers[name]) != repr(attrs[name])]
    if not quoted:
        return None
    try:
        case = build(spec, recipe, dtype, 0)
        evaluate(spec, replace(case, attrs={**case.attrs, **numbers}))
    except Rejected:
        return None
    name = quoted[0]
    cause = f"The attr {name} is {attrs[name]!r}, which is text because of its quotes. Write {numbers[name]!r}."
    return SpecError(spec.path, _line_of(spec, name) or spec.reference.line, cause)


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
    return value


def _line_of(spec: OpSpec, name: str) -> int | None:
    written = re.compile(rf"""\b{re.escape(name)}["']?\s*:[\s\[]*["']""")
    with suppress(OSError):
        lines = enumerate(spec.path.read_text(errors="replace").splitlines(), 1)
        return next((number for number, line in lines if written.search(line)), None)
    return None
