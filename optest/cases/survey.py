"""Learns how an op behaves by trying its reference, so that no op needs to be known by name."""

import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from optest.cases.build import Recipe, build, holds_indices
from optest.cases.case import Case, broadcasts_to
from optest.cases.evaluation import evaluate, quietly, scope_with, try_arrays
from optest.cases.template import LONGEST_SEQUENCE, Sizes, Template, make_template
from optest.dtypes import DTYPES, NARROW_INTEGERS, Array, is_float
from optest.reference import Rejected, reference_of
from optest.reference.numpy import NumpyReference
from optest.reference.protocol import count_calls
from optest.spec.model import CaseSpec, Formula, OpSpec
from optest.values import leaves

LEADS = 3
"""How many templates are crossed with everything."""
_ROOMY_ELEMENTS = 400
_PROBE_LENGTH = 256
_LOOP_PROBE, _CALLS_IN_A_LOOP = 8, 2
AXIS_NAMES = ("axis", "axes", "dim", "dims")


@dataclass(frozen=True, eq=False)
class Survey:
    """One template, tried in one dtype. The probes use a fixed seed: a case's id must not depend on the run's."""

    spec: OpSpec
    template: Template
    dtype: str

    def sample(self, sizes: Sizes, base: str = "ordinary", seed: int = 0) -> tuple[Case, list[Array]] | None:
        try:
            case = build(self.spec, Recipe("survey", self.template, sizes, base=base), self.dtype, seed)
            return case, leaves(evaluate(self.spec, case).value)
        except Rejected:
            return None

    @cached_property
    def sizes(self) -> Sizes:
        """The template's sizes, cut down where the reference allows, so that many cases cost little."""
        sizes = dict(self.template.sizes)
        for limit in (7, 5, 3):
            for name in sorted(sizes, key=lambda name: -sizes[name]):
                trial = {**sizes, name: limit}
                if self.template.elements(sizes) > _ROOMY_ELEMENTS and sizes[name] > limit and self.sample(trial):
                    sizes = trial
        return sizes

    @cached_property
    def base(self) -> str:
        """Everyday values for this op: those on which its result is not NaN."""
        for pattern in ("ordinary", "fractions", "above-one", "positive"):
            sample = self.sample(self.sizes, pattern)
            if sample and not any(is_float(output) and np.isnan(output).any() for output in sample[1]):
                return pattern
        return "ordinary"

    @cached_property
    def outputs(self) -> list[Array]:
        sample = self.sample(self.sizes, self.base)
        return sample[1] if sample else []

    @cached_property
    def takes_masks(self) -> bool:
        """Whether -inf masks an element, as in a softmax. In a product or a norm it makes NaN of the whole result."""
        sample = self.sample(self.sizes, "masked")
        return not any(
            is_float(each) and 3 * np.isnan(each).sum() > each.size for each in (sample[1] if sample else ())
        )

    @cached_property
    def elementwise(self) -> bool:
        """Whether mixing two sets of inputs position by position mixes their results in the same way."""
        if (whole_template := self.template.unbroadcast()).slots != self.template.slots:
            return replace(self, template=whole_template).elementwise
        first, second = (self.sample(self.sizes, self.base, seed) for seed in (0, 1))
        if not first or not second or not first[1] or LONGEST_SEQUENCE in self.sizes:
            return False
        (case, outputs), shape = first, first[1][0].shape
        whole = [array.shape == shape for array in case.arrays]
        if outputs[0].size < 2 or not any(whole) or any(output.shape != shape for output in outputs):
            return False
        if not all(broadcasts_to(array.shape, shape) for array in case.arrays):
            return False
        mask = (np.arange(outputs[0].size) % 3 == 0).reshape(shape)

        def mixed(where: Array) -> list[Array] | None:
            pairs = zip(case.wide_arrays, second[0].wide_arrays, whole, strict=True)
            arrays = [np.where(where, mine, theirs) if full else mine for mine, theirs, full in pairs]
            return try_arrays(self.spec, scope_with(case, arrays), outputs)

        with quietly():
            others, mixture = mixed(np.zeros(shape, bool)), mixed(mask)
        if others is None or mixture is None:
            return False
        return all(_close(c, np.where(mask, a, b)) for a, b, c in zip(outputs, others, mixture, strict=True))

    @cached_property
    def selects(self) -> bool:
        """Whether the op only compares and moves values, on everyday inputs."""
        # A median only selects along an odd length.
        longer = ({**self.sizes, name: self.sizes[name] + 1} for name in self.working_sizes[:1])
        return all(self._selects_at(sizes, self.base) for sizes in (self.sizes, *longer))

    @cached_property
    def adds_repeats(self) -> bool:
        """Whether it adds the values of equal indices. A scatter that does seems to select, at indices that differ."""
        return any(map(holds_indices, self.template.slots)) and not self._selects_at(self.sizes, "all-equal")

    def _selects_at(self, sizes: Sizes, base: str) -> bool:
        """Cubing the inputs keeps their order, so it must cube the values that come out and leave the indices."""
        if not (sample := self.sample(sizes, base)):
            return False
        case, outputs = sample
        with quietly():
            cubes = try_arrays(self.spec, scope_with(case, _floats_mapped(lambda x: x**3, case.wide_arrays)), outputs)
        if cubes is None or not all(map(_close, cubes, _floats_mapped(lambda x: x**3, outputs))):
            return False
        # The index of the largest sum can survive that by chance, but not the sum of the largest floats.
        largest = _floats_mapped(lambda x: np.full_like(x, DTYPES["float64"].max), case.wide_arrays)
        with np.errstate(all="ignore", over="raise"):
            return try_arrays(self.spec, scope_with(case, largest)) is not None

    @cached_property
    def working_sizes(self) -> tuple[str, ...]:
        """The sizes along which the op combines or moves elements, the last first; else the last size."""
        sample = self.sample(self.sizes, self.base)
        names = list(self.sizes)[::-1]
        working = [name for name in names if sample and not self._is_batch(name, *sample)]
        return tuple(working or names[:1])

    def _is_batch(self, name: str, case: Case, outputs: list[Array]) -> bool:
        """Whether leaving out the first entry along `name` just leaves it out of the result."""
        dims = [slot.dims for slot in self.template.slots]
        in_formula = any(isinstance(dim, Formula) and name in dim.names for each in dims for dim in each)
        if in_formula or LONGEST_SEQUENCE in self.sizes:
            return not in_formula and name != LONGEST_SEQUENCE
        cut = [
            np.asarray(array[tuple(slice(int(dim == name), None) for dim in each)])
            for array, each in zip(case.wide_arrays, dims, strict=True)
        ]
        with quietly():
            results = try_arrays(self.spec, scope_with(case, cut))
        return results is not None and all(
            part.ndim == whole.ndim
            and part.size < whole.size
            and _close(part, whole[tuple(slice(a - b, None) for a, b in zip(whole.shape, part.shape, strict=True))])
            for part, whole in zip(results, outputs, strict=False)
        )

    @lru_cache(maxsize=256)  # noqa: B019 - bounded, and surveys are small
    def narrowed(self, name: str, to: int) -> Sizes:
        """The sizes with all but `name` cut to `to`, as far as the reference allows."""
        sizes = {other: size if other == name else min(size, to) for other, size in self.sizes.items()}
        if sizes == self.sizes or self.sample(sizes):
            return sizes
        sizes = dict(self.sizes)
        for other in self.sizes:
            if other != name and sizes[other] > to and self.sample({**sizes, other: to}):
                sizes[other] = to
        return sizes

    @lru_cache(maxsize=256)  # noqa: B019 - as above
    def grows_quadratically(self, name: str) -> bool:
        """Whether the reference's memory grows with the square of a size, which rules out the longest cases."""
        sizes = {**self.narrowed(name, 1), name: _PROBE_LENGTH}
        if not isinstance(reference_of(self.spec), NumpyReference):
            # tracemalloc sees no other library's memory. Half the length is a quarter of a quadratic step's work.
            short, long = (self._work({**sizes, name: length}) for length in (_PROBE_LENGTH // 2, _PROBE_LENGTH))
            return any(work >= _PROBE_LENGTH**2 / 4 and work > 3 * short.get(step, 0) for step, work in long.items())
        already = tracemalloc.is_tracing()
        tracemalloc.start()
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        self.sample(sizes)
        peak = tracemalloc.get_traced_memory()[1] - before
        if not already:
            tracemalloc.stop()
        return peak > 8 * _PROBE_LENGTH**2

    @lru_cache(maxsize=256)  # noqa: B019 - as above
    def loops_over(self, name: str) -> bool:
        """Whether the reference takes several steps in Python for each unit of a size, as a recurrence does."""
        lengths, narrow = (_LOOP_PROBE, 2 * _LOOP_PROBE), self.narrowed(name, 1)
        short, long = (count_calls(self._work({**narrow, name: length})) for length in lengths)
        return long - short >= _CALLS_IN_A_LOOP * _LOOP_PROBE

    def _work(self, sizes: Sizes) -> dict[object, float]:
        sample = self.sample(sizes)
        with quietly():
            return reference_of(self.spec).count_work(sample[0].scope) if sample else {}


def _close(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool(np.allclose(first, second, rtol=1e-9, atol=0, equal_nan=True))


def _floats_mapped(function: Callable[[Array], Array], arrays: list[Array]) -> list[Array]:
    return [np.asarray(function(array)) if is_float(array) else array for array in arrays]


def _other_values(name: str, default: Any) -> list[Any]:
    """Values worth trying for an attr that no declared case varies."""
    if name in AXIS_NAMES and (default is None or type(default) is int):
        return [axis for axis in (-1, 0, 1) if axis != default]
    if isinstance(default, bool):
        return [not default]
    if isinstance(default, int):
        return [default + 1]
    return [default / 2 or 0.5] if isinstance(default, float) and np.isfinite(default) else []


def _from_signature(spec: OpSpec, dtype: str, name: str, attrs: dict[str, Any]) -> Survey | None:
    """The first shapes, of a few likely ones, that the reference accepts."""
    for free_shape, size in (((3, 7), 0), ((4, 8), 8), ((2, 4, 6), 0), ((2, 4, 6, 8), 12), ((4, 4), 4), ((8,), 0)):
        case = CaseSpec(name, attrs=attrs, dtypes=spec.dtypes)
        template = make_template(spec, case, free_shape)
        if size:
            named = {each: size for each in template.sizes if not each.startswith(("axis", "batch"))}
            template = make_template(spec, replace(case, sizes=named), free_shape)
        survey = Survey(spec, template, dtype)
        if survey.outputs:
            return survey
    return None


def _suits(case: CaseSpec, dtype: str) -> bool:
    """A case lends its shapes and attrs to other dtypes than its own, but not float attrs to integers."""
    same_kind = any((is_float(each)) == (is_float(dtype)) for each in case.dtypes)
    return same_kind or not any(isinstance(value, float) for value in case.attrs.values())


def _candidates(spec: OpSpec, dtype: str, check: str) -> Iterator[Survey | None]:
    usable = [case for case in spec.cases if case.generate and check in case.checks and _suits(case, dtype)]
    declared = [Survey(spec, make_template(spec, case), dtype) for case in usable]
    drawn = [survey for survey in declared if all(slot.data.values is None for slot in survey.template.slots[:1])]
    yield from drawn
    if spec.generates and not spec.required and not any(survey.template.source.attrs == spec.attrs for survey in drawn):
        defaults = CaseSpec("defaults", attrs=spec.attrs, dtypes=spec.dtypes)
        borrowed = (Survey(spec, replace(each.template, source=_with_attrs(each, defaults)), dtype) for each in drawn)
        yield next((survey for survey in borrowed if survey.outputs), None) or _from_signature(
            spec, dtype, "defaults", dict(spec.attrs)
        )
    for survey in declared:
        if survey not in drawn:
            source = survey.template.source
            # Literals are often too small to vary, so roomier shapes with the same attrs come first.
            roomier = survey.template.broadcasts and not drawn
            yield _from_signature(spec, dtype, source.name, dict(source.attrs)) if roomier else survey


def _with_attrs(survey: Survey, other: CaseSpec) -> CaseSpec:
    return replace(survey.template.source, name=other.name, attrs=other.attrs)


def _varied(spec: OpSpec, first: Survey) -> Iterator[Survey]:
    for name, default in spec.attrs.items():
        if all(case.attrs.get(name) == default for case in spec.cases if not case.raises):
            stated = spec.attr_ranges.get(name)
            for value in (each for each in _other_values(name, default) if stated is None or each in stated):
                other = CaseSpec(f"{name}={value}".lower(), attrs={**first.template.source.attrs, name: value})
                yield Survey(spec, replace(first.template, source=_with_attrs(first, other)), first.dtype)


def _with_packed_inputs(survey: Survey) -> Survey:
    """Marks each integer input of which the spec states no range, and the reference uses every bit."""
    template = survey.template
    for position, slot in enumerate(template.slots):
        unstated = not (slot.input.domain or slot.input.constrain or slot.data.draw or slot.data.values is not None)
        if holds_indices(slot) and unstated:
            slots = (*template.slots[:position], replace(slot, packed=True), *template.slots[position + 1 :])
            if _uses_every_bit(replace(survey, template=replace(template, slots=slots)), survey, position):
                template = replace(template, slots=slots)
                survey = replace(survey, template=template)
    return survey


def _uses_every_bit(packed: Survey, plain: Survey, position: int) -> bool:
    # Small values come first: a count of billions, as for np.repeat, would use up the memory.
    if not (sample := plain.sample(plain.template.sizes)):
        return False
    case, outputs = sample
    rng, own = case.rng("bits"), case.arrays[position]
    if own.dtype.name in NARROW_INTEGERS:
        return bool(packed.sample(plain.template.sizes))  # Never an index or a count.
    top = int(np.iinfo(own.dtype).max)

    def result(values: Array) -> list[Array] | None:
        arrays = [*case.wide_arrays[:position], values, *case.wide_arrays[position + 1 :]]
        with quietly():
            return try_arrays(plain.spec, scope_with(case, arrays), outputs)

    def same(first: list[Array] | None, second: list[Array] | None, rtol: float) -> bool:
        pairs = zip(first or [], second or [], strict=False)
        return bool(first and second) and all(np.allclose(a, b, rtol, 0, equal_nan=True) for a, b in pairs)

    if result(rng.integers(100, 127, own.shape, own.dtype)) is None or not packed.sample(plain.template.sizes):
        return False  # An index or a count.
    high = np.asarray(rng.integers(top // 2, top, own.shape, own.dtype))
    if (wanted := result(high)) is None or same(wanted, result(high ^ own.dtype.type(top // 4 + 1)), 0):
        return False  # A length, or an index that is clamped or wrapped.
    as_floats = result(own + 0.25)
    is_a_number = as_floats is not None and not same(as_floats, result(own + 0.0), 0)
    # A position in cos(position * angle) is a number that no kernel holds to 31 bits.
    return not is_a_number or same(wanted, result(high.astype(np.float32).astype(np.float64)), 1e-5)


def _form(template: Template) -> object:
    return repr(template.source.attrs), tuple((slot.input.name, len(slot.dims)) for slot in template.slots)


@lru_cache(maxsize=8)
def surveys(spec: OpSpec, dtype: str, check: str) -> tuple[Survey, ...]:
    """The distinct templates that generated cases start from, the leading ones first."""
    if is_float(dtype) and dtype != "float64":
        return surveys(spec, "float64", check)
    if check != "output" and all(check in case.checks for case in spec.cases if case.generate and not case.raises):
        return surveys(spec, dtype, "output")
    found = [_with_packed_inputs(survey) for survey in _candidates(spec, dtype, check) if survey]
    distinct: dict[object, Survey] = {}
    for survey in (*found, *(_varied(spec, found[0]) if found else ())):
        if _form(survey.template) not in distinct and survey.outputs:
            distinct[_form(survey.template)] = survey
    return tuple(distinct.values())
