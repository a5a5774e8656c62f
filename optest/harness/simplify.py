"""Makes a case plainer, by taking away some of what sets it apart from an ordinary one."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optest.cases.build import Recipe, build
from optest.cases.case import Case, broadcasts_to, seeded
from optest.cases.draw import Draw
from optest.cases.evaluation import quietly
from optest.cases.example import Example
from optest.cases.fitting import Fitter, Point
from optest.cases.patterns import patterns_for
from optest.cases.survey import Survey
from optest.cases.template import Sizes, Template, make_template
from optest.dtypes import Array, name_of, round_to, widen
from optest.harness.traits import ORDINARY_SIZES, changed_attrs, data_arrays, extreme, odd_values
from optest.oracle.verdict import WrongElements
from optest.reference import Rejected
from optest.spec.model import CaseSpec, OpSpec
from optest.spec.requirement import Requirement
from optest.values import leaves, with_leaves

_PLAIN_SIZES = (7, 5, 3)


@dataclass
class Simplifier:
    """For the cases of one check. Its methods raise Rejected for a change that the spec does not allow."""

    spec: OpSpec
    dtype: str
    requirement: Requirement | None
    _plain_recipes: dict[str, Recipe] = field(default_factory=dict)

    def without(self, recipe: Recipe, case: Case, removed: Collection[str], wrong: WrongElements | None) -> Case:
        """`case` less the `removed` classes. The values around the worst of the `wrong` elements are kept."""
        example = Example.of(self.spec, recipe, case)
        with quietly():
            if "size" in removed:
                example = self._refilled(example, self._plain_recipe(example.template), wrong, removed)
            elif "empty" in removed:
                sizes = {name: size or _PLAIN_SIZES[-1] for name, size in example.sizes.items()}
                base = self._plain_recipe(example.template).base
                example = self._refilled(example, Recipe("plain", example.template, sizes, base=base), None, removed)
            if "attr" in removed:
                example = self._with_defaults(example, changed_attrs(self.spec, example.case))
            if "layout" in removed:
                example = replace(example, layouts=("",) * len(example.values), cotangent_layout="")
            base = self._plain_recipe(recipe.template).base
            cleaned = self._cleaned(example.case, removed, base)
            plainer = replace(example, values=Example.of(self.spec, recipe, cleaned).values).repaired().case
            earlier = None if "size" in removed or not case.earlier else self._cleaned(case.earlier, removed, base)
        scale = 1.0 if "magnitude" in removed else case.cotangent_scale
        # As in a generated case, one on which the reference warns is outside the op's domain.
        return replace(plainer, earlier=earlier, cotangent_scale=scale, generated=True, exhaustive=False)

    def _with_defaults(self, example: Example, names: list[str]) -> Example:
        for name in names:
            example = example.with_attr(name, self.spec.attrs[name])
        return example

    def _cleaned(self, case: Case, removed: Collection[str], base: str) -> Case:
        """`case` with everyday values in place of those of the `removed` classes."""
        arrays = list(case.arrays)
        for position, wide in data_arrays(self.spec, case):
            unwanted = np.zeros(wide.shape, bool)
            if "nonfinite" in removed:
                unwanted |= ~np.isfinite(wide)
            if "magnitude" in removed:
                unwanted |= extreme(wide)
            if unwanted.any():
                dtype = name_of(arrays[position])
                patterns = patterns_for(dtype)
                draw = Draw(seeded("plain", position), wide.shape, dtype, pooled=True)
                filler = round_to(np.asarray(patterns.get(base, patterns["ordinary"])(draw)), dtype)
                arrays[position] = np.where(unwanted, filler, arrays[position])
        inputs = with_leaves(list(case.inputs.values()), arrays)
        return replace(case, inputs=dict(zip(case.inputs, inputs, strict=True)))

    def _refilled(
        self, example: Example, recipe: Recipe, wrong: WrongElements | None, removed: Collection[str]
    ) -> Example:
        """A case drawn from `recipe`, which holds as many of `example`'s values as it has room for."""
        original = example.original
        drawn = Example.of(self.spec, recipe, build(self.spec, recipe, self.dtype, original.seed))
        if [array.shape for array in drawn.arrays] == [array.shape for array in example.arrays]:
            return example
        values = list(drawn.values)
        for position, _ in data_arrays(self.spec, original):
            array = leaves(values[position])[0].copy()
            kept = _around_worst(original.arrays[position], array.size, wrong, original.elementwise)
            array.reshape(-1)[: kept.size] = kept
            _keep_odd_values(original.arrays[position], array, removed)
            values[position] = with_leaves(values[position], [array])
        return replace(example, template=drawn.template, sizes=drawn.sizes, values=tuple(values))

    def _plain_recipe(self, template: Template) -> Recipe:
        """For the same inputs and attrs, at sizes that are nothing special."""
        key = repr(
            (template.source.name, template.source.attrs, [(each.input.name, each.dims) for each in template.slots])
        )
        if key not in self._plain_recipes:
            surveys = (Survey(self.spec, each, self.dtype) for each in self._templates(template))
            survey = next((each for each in surveys if each.sample(each.sizes)), None)
            if survey is None:
                raise Rejected("the reference takes these attrs at no plain size")
            sizes = self._inside_requirement(survey.template, _ordinary_sizes(survey))
            self._plain_recipes[key] = Recipe("plain", survey.template, sizes, base=survey.base)
        return self._plain_recipes[key]

    def _templates(self, template: Template) -> Iterator[Template]:
        """The plainest first. Where inputs take any shape, a rank or a broadcast is a matter of size too."""
        if template.broadcasts and all(slot.input.shape is None for slot in template.slots):
            usual = make_template(self.spec, CaseSpec("plain", attrs=template.source.attrs))
            dims = dict.fromkeys(range(len(template.slots)), usual.free)
            yield replace(template.with_dims(dims), sizes=usual.sizes, free=usual.free)
        yield template

    def _inside_requirement(self, template: Template, sizes: Sizes) -> Sizes:
        if self.requirement is None:
            return sizes
        attrs: Mapping[str, Any] = template.source.attrs
        point = Fitter(self.requirement, self.spec, template, self.dtype).fit(Point(sizes, attrs))
        return point.sizes if point else sizes


def _ordinary_sizes(survey: Survey) -> Sizes:
    sizes = dict(survey.sizes)
    for name in (name for name in sizes if sizes[name] not in ORDINARY_SIZES):
        with suppress(StopIteration):
            sizes[name] = next(size for size in _PLAIN_SIZES if survey.sample({**sizes, name: size}))
    return sizes


def _around_worst(array: Array, count: int, wrong: WrongElements | None, elementwise: bool) -> Array:
    """At most `count` of the elements. A fault may need one value, so those of the worst result are among them."""
    if wrong and elementwise and broadcasts_to(array.shape, wrong.shape):
        # Beside fresh values, since a run of small neighbours would make the array tiny as a whole.
        array, count = np.broadcast_to(array, wrong.shape), (count + 1) // 2
    worst = int(wrong.index[np.argmax(wrong.used)]) if wrong and array.shape == wrong.shape else 0
    start = max(0, min(worst - count // 2, array.size - count))
    return np.asarray(array.flat[start : start + count])


def _keep_odd_values(original: Array, smaller: Array, removed: Collection[str]) -> None:
    """Gives `smaller` one of each kind that it has lost, such as the one NaN, about as far along as it was."""
    if not original.size or not smaller.size:
        return
    for before, after in zip(odd_values(widen(original), removed), odd_values(widen(smaller), removed), strict=True):
        if before.any() and not after.any():
            first = int(before.argmax())
            smaller.flat[first * smaller.size // original.size] = original.flat[first]
