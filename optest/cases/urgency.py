"""The order of generated cases. A backend that compiles each shape takes only the first few shapes."""

from collections.abc import Collection

from optest.cases import menus
from optest.cases.build import Recipe

_LAST = 9
# Along the working axis: the lengths at which real kernels take another path, or a narrow accumulator gives out.
_RANK_OF_LENGTH = {1: 1, menus.PAST_4096: 1, menus.PAST_65536: 1, 2: 2, 0: 5, menus.PAST_8192: 7}


def by_urgency(recipes: Collection[Recipe]) -> list[Recipe]:
    """The main shape first, then the few that differ from it the most. `recipes` starts with the main shape."""
    if not recipes:
        return []
    first = next(iter(recipes))
    second = next((each for each in recipes if each.template.source is not first.template.source), first)
    return sorted(recipes, key=lambda recipe: _rank(recipe, first, second))


def _rank(recipe: Recipe, first: Recipe, second: Recipe) -> int:
    source, length = recipe.template.source, recipe.sizes.get(recipe.along, -1)
    if recipe.layouts or recipe.name.startswith("all-sizes"):
        return _LAST
    if source is not first.template.source:
        if source is not second.template.source or recipe.along != second.along:
            return _LAST
        return 4 if recipe.sizes == second.sizes else 6 if length == menus.PAST_4096 else _LAST
    if recipe.sizes == first.sizes and recipe.template.slots == first.template.slots:
        return 0
    if recipe.along != first.along:
        return 3 if length == menus.PAST_8192 else _LAST
    return _elementwise_rank(recipe, length) if recipe.elementwise else _RANK_OF_LENGTH.get(length, _LAST)


def _elementwise_rank(recipe: Recipe, length: int) -> int:
    if recipe.name in menus.DENSE_LENGTHS or length in (1, menus.PAST_4096):
        return 1
    # A compiler rewrites an op whose last input is a scalar: x / y becomes x * (1 / y).
    slots = recipe.template.slots
    if recipe.name == "outer-broadcast" or (slots[0].dims and not slots[-1].dims):
        return 2
    return 3 if length == 0 else _LAST
