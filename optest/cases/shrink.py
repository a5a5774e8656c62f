"""Shrinks a failing case: fewer and shorter axes, plain layouts, default attrs, and simple values."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from optest.cases.build import Recipe, holds_indices
from optest.cases.evaluation import quietly, try_arrays
from optest.cases.example import Example
from optest.cases.fitting import Fitter, Point, admits
from optest.cases.template import LONGEST_SEQUENCE
from optest.dtypes import Array, is_float, name_of, round_to
from optest.errors import without_numbers
from optest.ragged import Ragged
from optest.reference import Rejected, reference_of
from optest.results import Check
from optest.spec.requirement import Requirement

Candidate = Callable[[], Example]
"""Raises Rejected if there is no such case."""

SECONDS = 60.0
_ROUNDS = 4
_ALL_LENGTHS_UP_TO = 18
_TRIES_FOR_EACH_FILLER = 48
_MOST_POLISHED = 8
_FURTHEST_FIT = 1024
_DIGITS = (1, 2, 3, 5)


class _Result(Protocol):
    """What came of giving a case to a kernel."""

    @property
    def no_verdict(self) -> str: ...

    def fails_like(self, other: Self) -> bool: ...


Result = TypeVar("Result", bound=_Result)


@dataclass(frozen=True)
class Boundary(Generic[Result]):
    size: str
    fails: int
    neighbour: int
    outcome: Result
    """Of the case at `neighbour`."""


@dataclass(frozen=True)
class Shrunk(Generic[Result]):
    example: Example
    outcome: Result
    boundaries: list[Boundary[Result]]
    tries: int
    finished: bool


def shrink(
    example: Example,
    outcome: Result,
    recipe: Recipe,
    check: Check,
    ask: Callable[[Example], Result],
    seconds: float = SECONDS,
    requirement: Requirement | None = None,
) -> Shrunk[Result]:
    """`example` was built from `recipe` and gave `outcome`. No new case is tried after `seconds`, and none
    outside `requirement`.
    """
    search = _Search(example, outcome, recipe, check == "grad", ask, time.monotonic() + seconds, requirement)
    with quietly():
        try:
            for _ in range(_ROUNDS):
                before = search.best
                search.one_round()
                if search.best is before:
                    break
            finished = True
        except _OutOfTime:
            finished = False
        search.deadline = np.inf
        boundaries = [each for name in search.best.sizes for each in search.boundary(name)]
    return Shrunk(search.best, search.outcome, boundaries, len(search.seen), finished)


class _OutOfTime(Exception):
    pass


@dataclass
class _Search(Generic[Result]):
    best: Example
    outcome: Result
    recipe: Recipe
    differentiates: bool
    ask: Callable[[Example], Result]
    deadline: float
    requirement: Requirement | None
    seen: dict[bytes, Result] = field(default_factory=dict)

    def one_round(self) -> None:
        self._form()
        # Halving all sizes first makes each later try cheap.
        for stage in (self._halve, self._least_length):
            for name in sorted(self.best.sizes, key=lambda name: self.best.sizes[name]):
                stage(name)
        self._form()
        for position, slot in enumerate(self.best.template.slots):
            # Nothing says which values are valid for indices that have no domain.
            if slot.input.domain or not holds_indices(slot):
                self._values(position)

    def _outcome(self, example: Example) -> Result:
        if self.best.template.source.raises and not _refused_alike(example, self.best):
            raise Rejected("the arguments may not be bad in the same way")
        if self.requirement and not admits(self.requirement, example.spec, example.case):
            raise Rejected("it is outside what the kernel requires")
        key = _fingerprint(example)
        if key not in self.seen:
            if time.monotonic() > self.deadline:
                raise _OutOfTime
            # As in a generated case, one on which the reference warns is outside the op's domain.
            self.seen[key] = self.ask(replace(example, original=replace(example.original, generated=True)))
        return self.seen[key]

    def _adopt(self, *candidates: Candidate) -> bool:
        """Moves to the first of them that fails in the same way."""
        for candidate in candidates:
            with suppress(Rejected):
                example = candidate()
                if (outcome := self._outcome(example)).fails_like(self.outcome):
                    self.best, self.outcome = example, outcome
                    return True
        return False

    def _allowed(self, name: str, length: int, step: int) -> int | None:
        """The first length from `length` on, in steps of `step`, that the requirement allows. None if there is none."""
        if self.requirement is None:
            return length
        best = self.best
        fitter = Fitter(self.requirement, best.spec, best.template, best.case.dtype)
        lengths = range(length, best.sizes[name] if step > 0 else -1, step)[:_FURTHEST_FIT]
        return next(
            (each for each in lengths if not fitter.unmet(Point({**best.sizes, name: each}, best.case.attrs))), None
        )

    def _form(self) -> None:
        if self.best.original.earlier:
            self._adopt(partial(replace, self.best, original=replace(self.best.original, earlier=None)))
        for position in reversed(range(len(self.best.values))):
            slots = self.best.template.slots
            each = slots[position].input
            if self.best.layouts[position]:
                layouts = tuple("" if at == position else layout for at, layout in enumerate(self.best.layouts))
                self._adopt(partial(replace, self.best, layouts=layouts))
            if sum(slot.input is each for slot in slots) > 1 or (each.optional and not each.is_list):
                self._adopt(partial(self.best.without_slot, position))
        if self.differentiates and not self.best.unit_cotangent:
            self._adopt(partial(replace, self.best, unit_cotangent=True))
        if self.best.cotangent_layout:
            self._adopt(partial(replace, self.best, cotangent_layout=""))
        spec = self.best.spec
        for name, default in spec.attrs.items():
            if name not in spec.required and repr(self.best.case.attrs[name]) != repr(default):
                self._adopt(partial(self.best.with_attr, name, default))
        for name in self.best.template.free:
            # NumPy reduces a 0-d array along axis 0, which no kernel should be held to.
            if self.best.sizes.get(name) == 1 and self.best.arrays[0].ndim > 1:
                self._adopt(partial(self.best.without_axis, name))

    def _at_length(self, name: str, length: int) -> list[Candidate]:
        if (allowed := self._allowed(name, length, 1)) is None:
            return []
        best, length, spare = self.best, allowed, self.best.sizes[name] - allowed
        starts = dict.fromkeys((0, spare, spare // 2) if length > 1 or spare > _ALL_LENGTHS_UP_TO else range(spare + 1))
        cropped: list[Candidate] = [partial(best.cropped, name, start, length) for start in starts]
        return cropped if self.recipe.declared else [*cropped, partial(best.redrawn, self.recipe, name, length)]

    def _halve(self, name: str) -> None:
        while (size := self.best.sizes[name]) > 1:
            if not self._adopt(*self._at_length(name, 1), *self._at_length(name, (size + 1) // 2)):
                return

    def _least_length(self, name: str) -> None:
        """Many faults are not monotonic in length, so the likely lengths are tried from below before bisecting."""
        passes = 0
        for length in _likely_lengths(self.best.sizes[name]):
            if self._adopt(*self._at_length(name, length)):
                break
            passes = length
        while self.best.sizes[name] - passes > 1:
            middle = (passes + self.best.sizes[name]) // 2
            if not self._adopt(*self._at_length(name, middle)):
                passes = middle

    def _simplify(self, position: int, where: Array | slice, values: Array | float) -> bool:
        best = self.best
        array = best.arrays[position].copy()
        array.reshape(-1)[where] = round_to(np.asarray(values), name_of(array))

        def candidate() -> Example:
            example = best.with_array(position, array)
            # A domain or a constraint may have undone the change.
            if _complexity(example.arrays[position]).sum() >= _complexity(best.arrays[position]).sum():
                raise Rejected("it is no simpler")
            if _not_finite(example) > _not_finite(best):
                raise Rejected("0 / 0 is no simpler than 1 / 2, and may meet another fault")
            return example

        return self._adopt(candidate)

    def _values(self, position: int) -> None:
        if not any(self._simplify(position, slice(None), filler) for filler in (0, 1)):
            for filler in (0, 1):
                self._fill(position, filler)
        if is_float(self.best.arrays[position]):
            any(self._simplify(position, slice(None), each) for each in _roundings(self._flat(position)))
        left = np.flatnonzero(_complexity(self.best.arrays[position]) > 0)
        if left.size <= _MOST_POLISHED:
            for place in left:
                value = self._flat(position)[place]
                plain = (0, 1, -1, 2, np.sign(value) * 10 ** np.round(np.log10(abs(value))), *_roundings(value), -value)
                any(self._simplify(position, np.array(place), each) for each in plain)

    def _flat(self, position: int) -> Array:
        return self.best.arrays[position].astype(np.float64).ravel()

    def _fill(self, position: int, filler: int) -> None:
        """Sets as many elements as it can to `filler`, in ever smaller runs."""
        runs = deque([np.flatnonzero(_complexity(self.best.arrays[position]) > filler)])
        for _ in range(_TRIES_FOR_EACH_FILLER):
            places = runs.popleft() if runs else np.empty(0)
            if places.size and not self._simplify(position, places, filler) and places.size > 1:
                runs += np.array_split(places, 2)

    def boundary(self, name: str) -> Iterator[Boundary[Result]]:
        """What happens one step from the smallest failing size, with the same values as far as they go."""
        best, size = self.best, self.best.sizes[name]
        if size != 1 and (shorter := self._allowed(name, max(0, size - 1), -1)) is not None:
            with suppress(Rejected):
                near = best.cropped(name, 0, shorter) if size else best.redrawn(self.recipe, name, 1)
                outcome = self._outcome(near)
                if not outcome.no_verdict and not outcome.fails_like(self.outcome):
                    yield Boundary(name, size, near.sizes[name], outcome)


def describe_size(example: Example, name: str) -> str:
    """A size as its user knows it: by the spec's name for it, or by its place."""
    if name == LONGEST_SEQUENCE:
        return "the longest sequence"
    slot = next((slot for slot in example.template.slots if name in slot.dims), None)
    if slot is None:
        return name
    axis = slot.dims.index(name)
    place = f"sequences of {slot.input.name}" if slot.ragged and not axis else f"axis {axis} of {slot.input.name}"
    return f"{name} ({place})" if name in (slot.input.shape or ()) else place


def _likely_lengths(size: int) -> list[int]:
    edges = {2**power + step for power in range(size.bit_length()) for step in (0, 1)}
    return sorted(length for length in {*range(1, _ALL_LENGTHS_UP_TO), *edges} if length < size)


def _to_digits(values: Array, digits: int) -> Array:
    scale = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - digits)
    rounded = np.round(values / scale) * scale
    return np.asarray(np.where(np.isfinite(rounded), rounded, values))


def _roundings(values: Array) -> Iterator[Array]:
    yield _to_digits(np.round(values), 1)
    yield from (_to_digits(values, digits) for digits in _DIGITS)


def _complexity(array: Array) -> Array:
    """For each element: 0 for zero, 1 for one, and more for each digit, a fraction, a sign and a large size."""
    flat = array.ravel()
    wide = flat.astype(np.float64)
    digits = sum(round_to(_to_digits(wide, count), name_of(flat)) != flat for count in _DIGITS)
    cost = 2 + 4 * digits + 2 * (wide != np.round(wide)) + np.signbit(wide) + (np.abs(wide) > 2)
    cost = cost + 0.5 * (np.log10(np.abs(wide)) % 1 > 1e-6)
    return np.asarray(np.where((wide == 0) & ~np.signbit(wide), 0, np.where(wide == 1, 1, cost + 30 * np.isnan(wide))))


def _not_finite(example: Example) -> int:
    results = try_arrays(example.spec, example.case.scope) or []
    return sum(int(np.count_nonzero(~np.isfinite(array))) for array in results if is_float(array))


def _refusal(example: Example) -> str:
    try:
        reference_of(example.spec).evaluate(example.case.scope)
    except Rejected as error:
        return without_numbers(str(error))
    return ""


def _refused_alike(example: Example, other: Example) -> bool:
    """Only the reference can vouch that smaller arguments are still bad."""
    return bool(refusal := _refusal(other)) and _refusal(example) == refusal


def _fingerprint(example: Example) -> bytes:
    forms = [(array.shape, array.dtype) for array in example.arrays]
    lods = [value.lod for value in example.values if isinstance(value, Ragged)]
    case = example.case
    plain = (
        forms,
        lods,
        case.owners,
        case.attrs,
        case.layouts,
        case.cotangent_layout,
        example.unit_cotangent,
        case.earlier is None,
    )
    return blake2b(b"".join([repr(plain).encode(), *(array.tobytes() for array in example.arrays)])).digest()
