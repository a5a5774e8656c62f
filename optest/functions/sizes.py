"""Learns which of an example's sizes are free and which are tied, by trying the reference at others."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, islice
from math import gcd

from optest.functions.probe import Axis, Probe

_MOST_TRIES = 256
"""For one set of axes. Its subsets are tried from the smallest."""
_FAR = 5

Group = tuple[Axis, ...]


@dataclass(frozen=True)
class Shapes:
    dims: Mapping[Axis, str]
    """Each size as a spec would write it: `64`, `x_axis0` or `2 * w_axis0`."""
    sizes: Mapping[str, int]
    """In the example."""


def fixed_shapes(example: Probe) -> Shapes:
    dims = {(name, axis): str(size) for name, x in example.values.items() for axis, size in enumerate(x.shape)}
    return Shapes(dims, {})


def learn_shapes(example: Probe, probe: Probe) -> Shapes:
    """`probe` is the example, or a miniature of it. An axis that cannot be moved keeps the example's size."""
    dims, sizes = dict(fixed_shapes(example).dims), {}
    groups = _limited_twins_tied(probe, _proportional_groups(probe))
    steps = {group: _step(probe, group) for group in groups}
    for group in groups:
        unit, step = gcd(*map(probe.size, group)) or 1, steps[group]
        factors = {axis: max(1, probe.size(axis) // unit) * step for axis in group}
        least = min(sorted(group, key=probe.axes.index), key=factors.__getitem__)
        name = _name(least) + (f"_over_{factors[least]}" if factors[least] > 1 else "")
        sizes[name] = example.size(least) // factors[least]
        dims |= {axis: name if factor == 1 else f"{factor} * {name}" for axis, factor in factors.items()}
    for group, divisor in _multiples(probe, steps):
        (name,) = (name for name in sizes if dims[group[0]] == f"{steps[group]} * {name}")
        ratio = f"{_name(group[0])}_over_{_name(divisor[0])}"
        sizes[ratio] = example.size(group[0]) // example.size(divisor[0])
        del sizes[name]
        dims |= dict.fromkeys(group, f"{ratio} * {dims[divisor[0]]}")
    left = [axis for axis in probe.axes if axis not in set(chain(*groups)) and probe.size(axis) > 1]
    for group in _shifting_groups(probe, left):
        least = min(group, key=example.size)
        sizes[name := _name(least)] = example.size(least)
        dims |= {axis: f"{name} + {example.size(axis) - sizes[name]}".removesuffix(" + 0") for axis in group}
    # Halving an odd size for the miniature may have suggested a proportion that the example does not have.
    wrong = {name for axis, dim in dims.items() if eval(dim, dict(sizes)) != example.size(axis) for name in dim.split()}
    dims |= {axis: str(example.size(axis)) for axis, dim in dims.items() if wrong & sizes.keys() & {*dim.split()}}
    return Shapes(dims, {name: size for name, size in sizes.items() if name not in wrong})


def _name(axis: Axis) -> str:
    return "{}_axis{}".format(*axis)


def _split(axes: list[Axis], moves: Callable[[Group], bool], least: int = 1) -> list[Group]:
    """Disjoint groups of `axes`, each as small as can be, that the reference lets move together."""
    groups: list[Group] = []
    tried: set[Group] = set()
    while axes:
        subsets = (each for size in range(least, len(axes)) for each in combinations(axes, size) if each not in tried)
        for subset in chain(islice(subsets, _MOST_TRIES), [tuple(axes)] * (len(axes) >= least)):
            tried.add(subset)
            if moves(subset):
                groups.append(subset)
                axes = [axis for axis in axes if axis not in subset]
                break
        else:
            break
    return groups


def _proportional_groups(probe: Probe) -> list[Group]:
    """Axes that double together. Doubling keeps every size a multiple of whatever it was one of."""

    def doubles(axes: Group) -> bool:
        return probe.accepts(probe.doubled(axes))

    groups: list[Group] = []
    left: list[Axis] = []
    for size in dict.fromkeys(map(probe.size, probe.axes)):
        alike = [axis for axis in probe.axes if probe.size(axis) == size]
        found = _split(alike, doubles)
        rest = [axis for axis in alike if axis not in set(chain(*found))]
        if size == 1:
            groups += _unless_broadcast(probe, found)
            continue
        # The reference may read only the start of one input, so that it can grow alone, and the other only with it.
        for place, group in enumerate(found):
            followers = tuple(chain(*_split(rest, lambda axes, group=group: doubles(group + axes))))  # type: ignore[misc]
            found[place], rest = group + followers, [axis for axis in rest if axis not in followers]
        groups += found
        left += rest
    return groups + _across_sizes(probe, left, doubles)


def _across_sizes(probe: Probe, axes: list[Axis], doubles: Callable[[Group], bool]) -> list[Group]:
    """Axes of different sizes in proportion: the halves of a gated unit, or packed weights and their scales."""
    found = _split(axes, doubles, least=2)
    rest = [axis for axis in axes if axis not in set(chain(*found))]
    if 2 ** len(rest) > _MOST_TRIES:
        for first, second in combinations(dict.fromkeys(map(probe.size, rest)), 2):
            both = tuple(axis for axis in rest if probe.size(axis) in (first, second))
            if len({*map(probe.size, both)}) == 2 and doubles(both):
                found.append(both)
                rest = [axis for axis in rest if axis not in both]
    return found


def are_twins(probe: Probe, first: Axis, second: Axis) -> bool:
    """The same axis of two inputs of one shape, such as keys and values."""
    return first[1] == second[1] and probe.values[first[0]].shape == probe.values[second[0]].shape


def _limited_twins_tied(probe: Probe, groups: list[Group]) -> list[Group]:
    """Two sizes that a third one limits, as the query heads do those of the keys and the values, are meant as one."""

    def is_limited(group: Group) -> bool:
        return not probe.accepts({axis: _FAR * probe.size(axis) for axis in group})

    tied: list[Group] = []
    for group in groups:
        twins = (each for each in tied if any(are_twins(probe, a, b) for a in each for b in group))
        twin = next((each for each in twins if is_limited(each) and is_limited(group)), None)
        tied = [each + group if each is twin else each for each in tied] if twin else [*tied, group]
    return tied


def with_twins_tied(example: Probe, shapes: Shapes) -> Shapes:
    dims, sizes = dict(shapes.dims), dict(shapes.sizes)
    for first, second in combinations(dims, 2):
        kept, dropped = dims[first], dims[second]
        if kept != dropped and {kept, dropped} <= sizes.keys() and are_twins(example, first, second):
            del sizes[dropped]
            dims = {axis: renamed(dim, dropped, kept) for axis, dim in dims.items()}
    return Shapes(dims, sizes)


def renamed(dim: str, name: str, replacement: str) -> str:
    return re.sub(rf"\b{name}\b", replacement, dim)


def _unless_broadcast(probe: Probe, groups: list[Group]) -> list[Group]:
    """Of two sizes of 1 that cannot differ once they grow, either may be there to broadcast. Both stay 1."""

    def independent(first: Group, second: Group) -> bool:
        return probe.accepts({**dict.fromkeys(first, 2), **dict.fromkeys(second, 3)})

    tied = {group for pair in combinations(groups, 2) if not independent(*pair) for group in pair}
    return [group for group in groups if group not in tied]


def _step(probe: Probe, group: Group) -> int:
    """The number of which the group's common size must be a multiple."""
    unit = gcd(*map(probe.size, group))

    def allows(step: int) -> bool:
        more = (unit + step, unit + 2 * step)
        return all(probe.accepts({axis: probe.size(axis) // unit * each for axis in group}) for each in more)

    # A size may also be one that cannot grow far, whatever the step.
    return next((step for step in range(1, unit + 1) if unit % step == 0 and allows(step)), 1)


def _multiples(probe: Probe, steps: Mapping[Group, int]) -> Iterator[tuple[Group, Group]]:
    """Pairs in which the first size must be a multiple of the second, as query heads are of key heads."""
    uniform = [group for group in steps if len({*map(probe.size, group)}) == 1]
    for group in (group for group in uniform if steps[group] > 1):
        for other in (other for other in uniform if steps[other] == 1 and probe.size(other[0]) == steps[group]):
            size = steps[group] + 1
            alone = {**dict.fromkeys(other, size), **dict.fromkeys(group, steps[group] * (size + 1))}
            if probe.accepts({**alone, **dict.fromkeys(group, 2 * size)}) and not probe.accepts(alone):
                yield group, other
                break


def _shifting_groups(probe: Probe, axes: list[Axis]) -> list[Group]:
    """Axes that move by the same amount: offsets and their sequences, or a length that is held under another."""

    def shifts(group: Group) -> bool:
        return any(probe.accepts({axis: probe.size(axis) + step for axis in group}) for step in (1, -1))

    # A size of 1 would be accepted wherever it broadcasts.
    return _split([axis for axis in axes if probe.size(axis) > 2], shifts)
