"""The forms from which the search starts: each a set of ranks and attrs, with its sizes left open."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby, zip_longest
from typing import Any

from optest.cases.build import Recipe
from optest.cases.changes import differing
from optest.cases.named import is_elementwise, usable_surveys
from optest.cases.search.axes import roles_along_the_axis, roles_around_the_axis
from optest.cases.search.cost import CostModel, fit_model, measure
from optest.cases.search.variations import variations
from optest.cases.survey import Survey
from optest.cases.template import LONGEST_SEQUENCE, Sizes, Template
from optest.dtypes import is_float
from optest.results import Check
from optest.spec.model import BATCH, Formula, OpSpec
from optest.spec.signature import size_names

PREFIX = "search-"
# Longer than any window or rank in a template, so a size that can be this long alone is not held down by another.
_LONG = 34
_ROOMY, _ROOMY_ELEMENTS = 12, 4000
_FEW_ROLES = 3
_REAL_SIZE = 48


@dataclass(frozen=True, eq=False)
class Form:
    name: str
    survey: Survey
    elementwise: bool
    varied: bool = False
    """It is not one of the spec's own, but has other ranks or broadcasts."""
    weight: float = 1.0
    """Its share of the candidates."""

    @property
    def template(self) -> Template:
        return self.survey.template

    @cached_property
    def recipe(self) -> Recipe:
        survey = self.survey
        along = survey.working_sizes[0] if survey.working_sizes else ""
        return Recipe(
            PREFIX + self.name,
            self.template,
            survey.sizes,
            base=survey.base,
            along=along,
            apart=tuple(name for name in survey.sizes if name not in survey.working_sizes),
            elementwise=self.elementwise,
            searched=True,
        )

    def measure(self, sizes: Sizes, template: Template | None = None, steps: bool = True) -> dict[object, float] | None:
        survey, template = self.survey, template or self.template
        key = repr((sizes, template.source.attrs, [slot.input.name for slot in template.slots], steps))
        if key not in self._measured:
            self._measured[key] = measure(survey.spec, template, sizes, survey.dtype, survey.base, steps)
        return self._measured[key]

    @cached_property
    def _measured(self) -> dict[str, dict[object, float] | None]:
        """Many cases have the same miniature."""
        return {}

    def cost(self, sizes: Sizes) -> float:
        return float(self.model.cost(self.model.row(sizes)))

    @cached_property
    def free(self) -> tuple[str, ...]:
        """The sizes that can grow on their own. The others, such as a filter's, stay small."""
        sizes = self.survey.sizes
        return tuple(name for name in sizes if self.survey.sample({**sizes, name: max(_LONG, 2 * sizes[name])}))

    @cached_property
    def windowed(self) -> frozenset[str]:
        """The free sizes that must have room for a filter, a window, or the k of a top-k."""
        survey, source = self.survey, self.template.source
        sizes, found = {name: max(2, size) for name, size in survey.sizes.items()}, set[str]()
        if not self.lenient:
            # A padding makes room of its own.
            defaults = {name: value for name, value in survey.spec.attrs.items() if name not in survey.spec.required}
            plain = replace(self.template, source=replace(source, attrs={**source.attrs, **defaults}))
            for each in (survey, replace(survey, template=plain)):
                if each.sample(sizes):
                    found |= {name for name in self.free if name not in found and not each.sample({**sizes, name: 1})}
        return frozenset(found)

    @property
    def real_sizes(self) -> Sizes:
        """Those of its declared case that are sizes from real use, and not from a small example."""
        return {name: size for name, size in self.template.sizes.items() if size >= _REAL_SIZE}

    @property
    def pointwise(self) -> bool:
        """Elementwise, and blind to where an element lies, unlike a triangular mask."""
        return self.elementwise and self.template.broadcasts

    @cached_property
    def lenient(self) -> bool:
        """The reference seems to take any sizes."""
        sizes = self.survey.sizes
        return len(self.free) == len(sizes) and all(self.survey.sample(dict.fromkeys(sizes, size)) for size in (1, 3))

    @cached_property
    def rigid(self) -> bool:
        """Its other sizes are tied in a way that the spec does not state, as in a reshape, so they stay as they are."""
        return any(name not in self.free and name not in self._stated for name in self.survey.sizes)

    @cached_property
    def _stated(self) -> tuple[str, ...]:
        return (*size_names(self.survey.spec.inputs), LONGEST_SEQUENCE)

    @cached_property
    def roles(self) -> dict[str, str]:
        """What each size is to a kernel, which sees unnamed axes as rows, a working axis, and what lies inside that."""
        template, working = self.template, self.survey.working_sizes
        axes = [name for name in template.free if name not in self._stated]
        along = [place for place, name in enumerate(axes) if name in working and template.broadcasts]
        along = [len(axes) - 1] if template.broadcasts and self.elementwise else along[-1:]
        roles = {name: name if name in self._stated else "(other)" for name in self.survey.sizes}
        for place, name in enumerate(axes):
            roles[name] = "(rows)" if not along or place < along[0] else "(inner)" if place > along[0] else "(along)"
        if not self.elementwise and (around := roles_around_the_axis(template)):
            roles = {name: around.get(name, name if name in self._stated else "(other)") for name in roles}
        for slot in template.slots:
            # An input of another rank than the spec states has sizes of its own, which line up from the right.
            stated = [dim for dim in slot.input.shape or () if dim != BATCH]
            for dim, meant in zip_longest(slot.dims[::-1], stated[::-1] if len(slot.dims) >= len(stated) else ()):
                if isinstance(dim, str) and roles[dim] == "(other)" and slot.input.shape:
                    roles[dim] = meant if isinstance(meant, str) else "(rows)"
        roles |= {name: role for name, role in roles_along_the_axis(template).items() if name not in self._stated}
        return {name: roles[name] for name in self.survey.sizes}

    @cached_property
    def ones(self) -> tuple[str, ...]:
        """The sizes that its declared case sets to 1, which may be the point of it, as in a depthwise convolution."""
        return tuple(name for name, size in self.template.source.sizes.items() if size == 1 and name in self.roles)

    @cached_property
    def special(self) -> tuple[str, ...]:
        """Those of its `ones` for which libraries have kernels of their own: a filter of one tap, or groups of one."""
        formulas = [dim for slot in self.template.slots for dim in slot.dims if isinstance(dim, Formula)]
        grouped = {name for dim in formulas if self.shaping_attrs.intersection(dim.attrs) for name in dim.names}
        held = {name for name in self._stated if name in self.roles and name not in self.free}
        return tuple(name for name in self.ones if name in grouped or (name in held and held <= {*self.ones}))

    @cached_property
    def shaping_attrs(self) -> frozenset[str]:
        """The attrs that it changes from their defaults, and that its shapes depend on, such as `groups`."""
        formulas = (dim for slot in self.template.slots for dim in slot.dims if isinstance(dim, Formula))
        changed = differing(self.template.source.attrs, {**self.template.source.attrs, **self.survey.spec.attrs})
        return frozenset(name for dim in formulas for name in dim.attrs if name in changed)

    @cached_property
    def starting_attrs(self) -> dict[str, Any]:
        """A special form's kernel serves the defaults first of all, whatever else its declared case tries."""
        spec, own = self.survey.spec, self.template.source.attrs
        kept = {*self.shaping_attrs, *spec.required} if self.special else own.keys()
        return {name: value if name in kept else spec.attrs.get(name, value) for name, value in own.items()}

    @cached_property
    def structure(self) -> object:
        """The same for forms that differ only in attrs which give no axis another role."""
        return tuple(self.roles.values()), tuple(slot.dims for slot in self.template.slots)

    @cached_property
    def folded(self) -> tuple[object, ...]:
        """The same for structures that differ only in how many axes a role has, once a kernel has folded those."""
        roles = ((self.roles.get(str(dim), dim) for dim in slot.dims) for slot in self.template.slots)
        return tuple(tuple(role for role, _ in groupby(each)) for each in roles)

    @cached_property
    def tiled(self) -> frozenset[str]:
        """The roles along which kernels are most likely to be tiled: the working axes, and each input's last two."""
        last = {dim for slot in self.template.slots for dim in slot.dims[-2:]}
        # A filter's sizes cannot be long, so the axes before them count instead.
        held = {name for name in self.survey.sizes if name not in self.free}
        last |= {dim for slot in self.template.slots if held & {*slot.dims[-2:]} for dim in slot.dims[:2]}
        last |= {name for dim in last if isinstance(dim, Formula) for name in dim.names}
        names = (name for name in self.survey.sizes if name in last or name in self.survey.working_sizes[:1])
        few = len(set(self.roles.values())) <= _FEW_ROLES
        return frozenset(self.roles.values() if few else (self.roles[name] for name in names))

    @cached_property
    def model(self) -> CostModel:
        # With room, a size such as height - filter + 1 grows nearly in proportion to the height.
        sizes = dict(self.survey.sizes)
        for name in self.free[::-1]:
            roomier = {**sizes, name: max(sizes[name], _ROOMY)}
            sizes = roomier if self.template.elements(roomier) <= _ROOMY_ELEMENTS else sizes
        if (base := self.measure(sizes)) is None:
            sizes = dict(self.survey.sizes)
            base = self.measure(sizes) or {}
        doubled = {name: self.measure({**sizes, name: 2 * max(1, size)}) for name, size in sizes.items()}
        return fit_model(sizes, base, {name: costs for name, costs in doubled.items() if costs})


def forms(spec: OpSpec, dtype: str, check: Check) -> tuple[Form, ...]:
    # The floats share their surveys already. These two then share the forms, and the candidates drawn for them.
    dtype = "int64" if dtype == "int32" and "int64" in spec.dtypes else dtype
    return _forms(usable_surveys(spec, dtype, check), is_elementwise(spec, dtype, check))


@lru_cache(maxsize=8)
def _forms(surveys: tuple[Survey, ...], elementwise: bool) -> tuple[Form, ...]:
    found = [Form(survey.template.source.name, survey, elementwise) for survey in surveys]
    if not found:
        return ()
    first = found[0]
    seen = {_outline(form.template) for form in found}
    floats = list(map(is_float, first.survey.outputs))
    for name, template, weight in variations(surveys, elementwise):
        survey = Survey(first.survey.spec, template, first.survey.dtype)
        if _outline(template) not in seen and list(map(is_float, survey.outputs)) == floats:
            seen.add(_outline(template))
            found.append(Form(name, survey, elementwise, varied=True, weight=weight))
    # Forms that differ only in attrs which the search varies anyway share their weight, and more roles weigh more.
    alike = Counter(form.structure for form in found)
    roles = [len(set(form.roles.values())) + 1 for form in found]
    found = [
        replace(form, weight=form.weight * (count / max(roles)) ** 2 / alike[form.structure] ** 0.5)
        for form, count in zip(found, roles, strict=True)
    ]
    # Specs tend to put their commonest form first.
    return (replace(found[0], weight=found[0].weight + sum(form.weight for form in found) / 6), *found[1:])


def _outline(template: Template) -> object:
    ranks = tuple(tuple(dim == 1 for dim in slot.dims) for slot in template.slots)
    return repr(template.source.attrs), ranks
