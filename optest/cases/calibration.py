"""Cases on which a small error is easiest to see, and on which the smallest that would be caught is measured."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt

from optest.cases.build import Recipe
from optest.cases.changes import Changes
from optest.cases.search.forms import Form
from optest.cases.search.settle import settle
from optest.cases.template import Sizes
from optest.spec.requirement import Requirement

_FORMS = 4
# Many short rows, since errors average out over rows. A power of two divides exactly, and suits any kernel.
_WIDTH = 64
# Enough rows, in the first form, to tell a cast that cuts off from one that rounds. Elsewhere, to see 1% in bfloat16.
_MANY_ELEMENTS, _ELEMENTS = 1 << 17, 1 << 14
_COST = 4e5
# Far from a power of two. Near one, a mean's terms are nearly whole steps of its running total, and round without bias.
_LONG_SUM = 40_003


def calibrating(
    forms: Sequence[Form], dtype: str, requirement: Requirement | None, coarse: bool, many_rows: bool
) -> Iterator[Recipe]:
    """In a `coarse` format, wide cases for statistics. Failing those, a small one, whose elements are held tightly."""
    own = [form for form in forms if not form.varied]
    own = own[:1] if own and own[0].elementwise else own[:_FORMS]

    def case(form: Form, sizes: Sizes) -> Iterator[Recipe]:
        if settled := settle(form, Changes(sizes), _COST, requirement, dtype):
            yield replace(settled, calibrates=True).applied_to(form.recipe)

    for form in own if coarse else ():
        many = many_rows and form is own[0] and not form.elementwise
        yield from case(form, _wide(form, _MANY_ELEMENTS if many else _ELEMENTS))
    for form in own[:1]:
        yield from (replace(each, fallback=True) for each in case(form, form.survey.sizes))


def long_sums(form: Form, dtype: str, requirement: Requirement | None) -> Iterator[Recipe]:
    """A narrow accumulator is a fault of one dtype, so no other dtype's share of the search can show it."""
    for name in (each for each in form.survey.working_sizes[:1] if each in form.free and not form.elementwise):
        values = {slot.input.name: "fractions" for slot in form.template.slots if not slot.fixed_dtype}
        wanted = Changes({**form.survey.narrowed(name, 1), name: _LONG_SUM}, values=values)
        if settled := settle(form, wanted, _COST, requirement, dtype):
            yield settled.applied_to(form.recipe)


def _wide(form: Form, elements: int) -> Sizes:
    sizes = {**form.survey.sizes, **dict.fromkeys(form.free, _WIDTH)}
    working, limit = form.survey.working_sizes[:1], _COST * sqrt(elements / _MANY_ELEMENTS)

    def importance(name: str) -> tuple[bool, bool, int]:
        return name in working, form.roles[name] in form.tiled, -sizes[name]

    while form.cost(sizes) > limit and (able := [name for name in form.free if sizes[name] > form.survey.sizes[name]]):
        sizes[min(able, key=importance)] //= 2
    rows = min(form.free, key=importance, default=None)
    while rows and max(form.template.elements(sizes), sizes[rows]) < elements and 2 * form.cost(sizes) <= limit:
        sizes[rows] *= 2
    return {name: max(size, form.survey.sizes[name]) for name, size in sizes.items()}
