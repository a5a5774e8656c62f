"""Cases and a judge that owe nothing to a spec's own choices, to decide whether a mutant is wrong at all."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from optest.cases.build import Recipe
from optest.dtypes import NAMES
from optest.spec.model import OpSpec

LENIENCIES: dict[str, Any] = {
    "tolerance": {},
    "grad_tolerance": {},
    "floor": None,
    "grad_floor": None,
    "undefined": None,
    "grad_undefined": None,
    "conventions": {},
}
"""The keys by which a spec can accept more, each with its value where it is left out."""

_CASES_FOR_EACH_VALUE = 6
_NUMPY_WORDS = "edge reflect wrap clip nearest lower higher midpoint left right full same valid mean sum max none nuc F"
"""What a reference may hand on to NumPy unread."""


def without_leniency(spec: OpSpec) -> OpSpec:
    """The op's meaning alone: its reference, signature and domains."""
    cases = sorted((case for case in spec.cases if not case.raises), key=lambda case: not case.generate)
    exact = {dtype: each for dtype, each in spec.tolerance.items() if each.kind == "exact"}
    return replace(
        spec,
        **{**LENIENCIES, "tolerance": exact},
        skip_generated={},
        cases=tuple(replace(case, generate=True, checks=("output", "grad"), expect=None) for case in cases),
    )


def with_other_values(spec: OpSpec, attr: str, usual: Any, recipes: list[Recipe]) -> Iterator[Recipe]:
    """A few of `recipes`, with each likely value of `attr`. The reference rejects those that make no sense."""
    starts = [recipe for recipe in recipes if not recipe.declared][:_CASES_FOR_EACH_VALUE] or recipes
    for value in _likely_values(spec, usual):
        if repr(value) != repr(usual):
            for recipe in starts:
                source = recipe.template.source
                template = replace(recipe.template, source=replace(source, attrs={**source.attrs, attr: value}))
                with suppress(ArithmeticError, TypeError, ValueError, LookupError):
                    template.elements(recipe.sizes)
                    name = f"{attr}={value!r}+{recipe.name}"
                    yield replace(recipe, name=name, drawn_as="", template=template, declared=False)


def _likely_values(spec: OpSpec, usual: Any) -> list[Any]:
    if isinstance(usual, bool):
        return [not usual]
    if isinstance(usual, int):
        return [usual + 1, usual - 1, 0, 1, 2]
    if isinstance(usual, float):
        return [usual / 2, usual + 1, 0.0, 0.5]
    if isinstance(usual, list):
        numbers = [each + 1 for each in usual if isinstance(each, int | float)]
        return [usual[::-1], numbers, usual[:-1], [*usual, 0]]
    words = list(dict.fromkeys([*_words_in_reference(spec), *_NUMPY_WORDS.split(), *NAMES]))
    return words if isinstance(usual, str) else [0.5, 1, 0, -1, 2, [0], [1, 1], *words]


def _words_in_reference(spec: OpSpec) -> list[str]:
    source = spec.reference.source
    if named := re.fullmatch(r"(.+\.py) *::? *\w+", source):
        source = (spec.path.parent / named[1]).read_text(errors="replace")
    return re.findall(r"""["']([\w.+-]+)["']""", source)
