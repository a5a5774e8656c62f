"""The cases that have a name of their own: those that a spec declares, and the corner cases."""

import fnmatch
from dataclasses import replace

from optest.cases import menus
from optest.cases.build import Recipe
from optest.cases.corners import corner_recipes
from optest.cases.survey import LEADS, Survey, surveys
from optest.cases.template import Template, make_template
from optest.cases.urgency import by_urgency
from optest.dtypes import DTYPES, is_float
from optest.results import Check
from optest.spec.model import OpSpec


def declared_recipes(spec: OpSpec, dtype: str, check: Check) -> list[Recipe]:
    cases = [case for case in spec.cases if dtype in case.dtypes and check in case.checks]
    templates = [make_template(spec, case) for case in cases]
    return [Recipe(each.source.name, each, each.sizes, declared=True, layouts=_layouts(each)) for each in templates]


def _layouts(template: Template) -> dict[int, str]:
    return {position: slot.data.layout for position, slot in enumerate(template.slots) if slot.data.layout}


def is_elementwise(spec: OpSpec, dtype: str, check: Check) -> bool:
    leads = surveys(spec, dtype, check)[:LEADS]
    return bool(leads) and all(survey.elementwise for survey in leads)


def usable_surveys(spec: OpSpec, dtype: str, check: Check) -> tuple[Survey, ...]:
    found = (survey for survey in surveys(spec, dtype, check) if _fits(survey, dtype))
    return tuple(survey for survey in found if check != "grad" or any(map(is_float, survey.outputs)))


def quick_recipes(spec: OpSpec, dtype: str, check: Check) -> list[Recipe]:
    """The declared cases, and the corner cases that the table marks as quick. All of those are the first template's."""
    recipes = named_recipes(spec, dtype, check, quick=True)
    names = [recipe.name for recipe in recipes]
    quick = menus.QUICK | {name for pattern in menus.QUICK_FIRSTS for name in fnmatch.filter(names, pattern)[:1]}
    return [recipe for recipe in recipes if recipe.declared or recipe.name in quick]


def named_recipes(spec: OpSpec, dtype: str, check: Check, quick: bool = False) -> list[Recipe]:
    """The declared cases, then the corner cases in order of worth, since a slow backend takes the first ones."""
    declared = declared_recipes(spec, dtype, check)
    found = usable_surveys(spec, dtype, check)[: 1 if quick else None] if check != "error" else ()
    elementwise = check != "error" and is_elementwise(spec, dtype, check)
    recipes = {recipe.name: replace(recipe, elementwise=elementwise) for recipe in declared}
    generated: dict[str, Recipe] = {}
    for recipe in corner_recipes(spec, dtype, found, menus.choose(check, elementwise, quick), elementwise):
        name = recipe.name if recipe.name not in recipes else f"generated-{recipe.name}"
        generated.setdefault(name, recipe if name == recipe.name else replace(recipe, name=name))
    return [*recipes.values(), *by_urgency(generated.values())]


def _fits(survey: Survey, dtype: str) -> bool:
    """Whether a template's attrs make sense in `dtype`, where its case was written for others."""
    source = survey.template.source
    numbers = [abs(value) for value in source.attrs.values() if isinstance(value, int | float)]
    return dtype in source.dtypes or all(number <= DTYPES["float16"].max for number in numbers)
