"""Which cases a check runs: the declared ones, the corner cases, the search, and any sizes that were asked for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from optest.cases import changes
from optest.cases.build import Recipe, build
from optest.cases.calibration import calibrating, long_sums
from optest.cases.changes import Changes, differing
from optest.cases.effort import SCOPES, Effort
from optest.cases.fitting import Fitter, Point, is_contiguous
from optest.cases.named import named_recipes, quick_recipes
from optest.cases.search.choose import Dealt, Search
from optest.cases.search.forms import Form, forms
from optest.cases.search.hands import hands_for
from optest.cases.search.settle import settle, within_cost
from optest.cases.survey import LEADS, Survey
from optest.cases.template import Sizes
from optest.dtypes import DTYPES, is_float
from optest.reference import Rejected
from optest.results import Check
from optest.spec.limits import MAX_ELEMENTS
from optest.spec.model import OpSpec, Tolerance
from optest.spec.requirement import Requirement

# A corner case that a requirement has widened is cut back to this cost, on its other axes.
_FITTED_COST = 300_000
_MOST_REAL_SHAPES = 3
_PAST_A_WARP, _POISONED_COST = 38, 10_000


@dataclass(frozen=True, eq=False)
class Plan:
    spec: OpSpec
    dtype: str
    check: Check
    seed: int = 0
    effort: Effort = "normal"
    asked_sizes: Sequence[Mapping[str, int]] = ()
    max_elements: int = MAX_ELEMENTS
    requirement: Requirement | None = None
    served: tuple[str, ...] = ()
    """The dtypes in which the run checks the same kernel, if not all of the spec's."""
    _corner_forms: dict[object, Form] = field(default_factory=dict, init=False)
    _can_fit: dict[object, bool] = field(default_factory=dict, init=False)
    """To find that no sizes will do takes long, so it is found once for all cases of the same ranks and attrs."""

    @cached_property
    def named(self) -> dict[str, Recipe]:
        """The declared cases and the corner cases. No seed has a say in them."""
        return {recipe.name: recipe for recipe in named_recipes(self.spec, self.dtype, self.check)}

    @cached_property
    def named_at_effort(self) -> list[Recipe]:
        quick = self.effort == "quick"
        recipes = quick_recipes(self.spec, self.dtype, self.check) if quick else self.named.values()
        return [each for each in recipes if self.effort == "deep" or not each.slow]

    @cached_property
    def _forms(self) -> tuple[Form, ...]:
        return () if self.check == "error" else forms(self.spec, self.dtype, self.check)

    @cached_property
    def _search(self) -> Dealt | None:
        if not self._forms or "*" in self.spec.skip_generated:
            return None
        scope = SCOPES[self.effort]
        scope = replace(scope, tiers=tuple(tier for tier in scope.tiers if tier.past < self.max_elements))
        dtypes = (*self.spec.dtypes, self.dtype)
        hands = hands_for(self.dtype, self.served or dtypes, dtypes)
        return Search(self._forms, self.dtype, self.check, scope, self.seed, self.requirement).dealt(hands)

    def corners(self) -> list[Recipe]:
        """The named cases, each moved inside the requirement if it can be. In order of worth, for a slow backend."""
        recipes = self.named_at_effort
        if self.requirement is None:
            return recipes
        distinct: dict[object, Recipe] = {}
        for recipe in recipes:
            fitted = self._fitted(recipe)
            distinct.setdefault(_contents(fitted), fitted)
        return list(distinct.values())

    def recipes(self) -> list[Recipe]:
        searched = [*self._after_poison(), *self._search.recipes] if self._search else []
        everything = (
            *self.corners(),
            *self._at_asked_sizes(),
            *searched,
            *self._near_real_sizes(),
            *self._long_sums(),
            *self.calibrating(),
        )
        return list({recipe.name: recipe for recipe in everything}.values())

    def calibrating(self) -> list[Recipe]:
        if not self._gives_floats:
            return []
        quick = self.effort == "quick"
        # Their budget takes a dozen runs of the backward, which would be a tenth of a quick run.
        many_rows = not (quick and self.check == "grad")
        forms = self._forms[:1] if quick else self._forms
        return list(calibrating(forms, self.dtype, self.requirement, self._coarse, many_rows))

    def _long_sums(self) -> Iterator[Recipe]:
        if self._gives_floats and self._coarse and self.check == "output" and self.effort != "quick":
            yield from long_sums(self._forms[0], self.dtype, self.requirement)

    @property
    def _gives_floats(self) -> bool:
        return bool(self._search) and any(map(is_float, self._forms[0].survey.outputs))

    @property
    def _coarse(self) -> bool:
        tolerances = self.spec.grad_tolerance if self.check == "grad" else self.spec.tolerance
        stated = tolerances.get(self.dtype, Tolerance())
        return DTYPES[self.dtype].eps > DTYPES["float32"].eps and (stated.kind == "derived" or stated.statistics)

    def share_covered(self, names: Collection[str]) -> float | None:
        return self._search.share_covered(names) if self._search else None

    def find(self, name: str) -> Recipe | None:
        """The case of this name, whichever effort, sizes and requirement gave it."""
        bases = {**{form.recipe.name: form.recipe for form in self._forms}, **self.named}
        base, _, words = name.rpartition(changes.SEPARATOR)
        if name in bases or base not in bases:
            return bases.get(name)
        try:
            return changes.parse(words, bases[base]).applied_to(bases[base])
        except ValueError:
            return None

    def _at(self, form: Form, sizes: Sizes) -> Recipe:
        """A case at these sizes. The requirement may move the others."""
        wanted = Changes({**form.survey.sizes, **sizes})
        if self.requirement:
            fitter, own = Fitter(self.requirement, self.spec, form.template, self.dtype), form.template.source.attrs
            point = fitter.fit(Point(wanted.sizes, own, finite=False))
            if point and all(point.sizes[name] == size for name, size in sizes.items()):
                wanted = Changes(point.sizes, differing(point.attrs, own), finite=point.finite)
        return wanted.applied_to(form.recipe)

    def _at_asked_sizes(self) -> Iterator[Recipe]:
        for asked in self.asked_sizes:
            shared = [{name: size for name, size in asked.items() if name in form.survey.sizes} for form in self._forms]
            most = max(map(len, shared), default=0)
            able = [(form, sizes) for form, sizes in zip(self._forms, shared, strict=True) if len(sizes) == most > 0]
            for form, sizes in able[:LEADS]:
                recipe = self._at(form, sizes)
                largest = int(form.model.largest_array(form.model.row(recipe.sizes)))
                yield replace(recipe, asked=True, largest_array=largest)

    def _after_poison(self) -> Iterator[Recipe]:
        """The search draws such cases now and then. These two make sure of one inside a tile and one past it."""
        for form in self._forms[:1]:
            longer = {name: _PAST_A_WARP for name in form.free if form.roles[name] in form.tiled}
            both = (form.survey.sizes, {**form.survey.sizes, **longer})
            for sizes in both[-1:] if self.effort == "quick" else both:
                if settled := settle(form, Changes(sizes, earlier={}), _POISONED_COST, self.requirement, self.dtype):
                    yield settled.applied_to(form.recipe)

    def _near_real_sizes(self) -> Iterator[Recipe]:
        """One step past each size of a declared case that has real sizes, and one step short of them all."""
        real = [form for form in self._forms if form.real_sizes and not form.varied and self.effort != "quick"]
        for form in real[:_MOST_REAL_SHAPES]:
            sizes = form.template.sizes
            moves = [{name: sizes[name] + 1} for name in form.free]
            for move in (*moves, {name: max(1, sizes[name] - 1) for name in form.free}):
                if form.template.elements({**sizes, **move}) <= self.max_elements:
                    yield self._at(form, {**sizes, **move})

    def _fitted(self, recipe: Recipe) -> Recipe:
        """One that cannot be moved stays as it is, and the harness leaves it out."""
        assert self.requirement
        template, source = recipe.template, recipe.template.source
        literal = any(slot.data.values is not None or slot.data.lod or slot.data.put for slot in template.slots)
        if recipe.declared and (literal or source.raises or source.expect):
            return recipe
        fitter = Fitter(self.requirement, self.spec, template, self.dtype)
        if (key := _form_key(recipe)) not in self._can_fit:
            self._can_fit[key] = fitter.fit(Point(recipe.sizes, source.attrs)) is not None
        if not self._can_fit[key] and fitter.unmet(Point(recipe.sizes, source.attrs)):
            return recipe
        contiguous = is_contiguous(recipe.cotangent_layout, *recipe.layouts.values())
        start = Point(recipe.sizes, source.attrs, contiguous, self._is_finite(recipe))
        point = fitter.fit(start)
        if point is None or point is start or point.contiguous != contiguous:
            return recipe
        sizes = point.sizes
        if template.elements(sizes) > max(recipe.input_elements, _FITTED_COST / 100):
            form = self._form_of(recipe)
            sizes = within_cost(form, sizes, _FITTED_COST, fitter, point.attrs)
        return Changes(
            sizes={name: size for name, size in sizes.items() if size != recipe.sizes[name]},
            attrs=differing(point.attrs, source.attrs),
            finite=point.finite and not start.finite,
        ).applied_to(recipe)

    def _form_of(self, recipe: Recipe) -> Form:
        """For the cost model of a corner case. Many of them share one."""
        template, key = recipe.template, _form_key(recipe)
        if key not in self._corner_forms:
            small = replace(template, sizes={name: template.sizes.get(name, 2) for name in recipe.sizes})
            self._corner_forms[key] = Form("", Survey(self.spec, small, self.dtype), recipe.elementwise)
        return self._corner_forms[key]

    def _is_finite(self, recipe: Recipe) -> bool:
        if not self.requirement or "finite" not in self.requirement.names:
            return True
        try:
            arrays = build(self.spec, recipe, self.dtype, self.seed).arrays
        except Rejected:
            return True
        return all(np.isfinite(array).all() for array in arrays if is_float(array))


def _form_key(recipe: Recipe) -> object:
    return recipe.template.source.name, *(slot.dims for slot in recipe.template.slots)


def _contents(recipe: Recipe) -> object:
    """The same for two cases that differ in name alone, as several lengths do once they are moved to one."""
    if recipe.declared:
        return recipe.name
    template = recipe.template
    parts = (template.source.attrs, recipe.sizes, recipe.patterns, recipe.layouts, recipe.sequences, recipe.along)
    cotangent = (recipe.cotangent_layout, recipe.cotangent_scale, recipe.positive_cotangent)
    return repr((parts, cotangent, [slot.dims for slot in template.slots]))
