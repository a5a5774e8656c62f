"""Makes a candidate into a case that the reference accepts, the requirement allows and its tier pays for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from optest.cases.build import earlier_sizes
from optest.cases.changes import Changes, differing
from optest.cases.effort import OVERHEAD
from optest.cases.fitting import Fitter, Point, is_contiguous
from optest.cases.search.attrs import in_order
from optest.cases.search.forms import Form
from optest.cases.template import Sizes
from optest.spec.requirement import Requirement
from optest.values import leaves

# Attrs, or a requirement, may make a case this much more expensive than its tier before it is made smaller.
OVERRUN = 1.5
# A larger attr is something else, such as a seed or a bound.
_LONGEST_WINDOW = 1024
_MOST_ROOM, _MOST_UNSEEN = 48, 5
_LARGEST_MINIATURE, _ROOM_TO_GROW = 300_000, 8


def settle(form: Form, wanted: Changes, limit: float, requirement: Requirement | None, dtype: str) -> Changes | None:
    """`wanted` itself if it will do; else the nearest changes that will, if any."""
    for changes in _retreats(form, wanted):
        fitter = Fitter(requirement, form.survey.spec, changes.template(form.template), dtype) if requirement else None
        fitted = _fitted(fitter, form, changes) if fitter else changes
        if (
            fitted
            and in_order({**form.template.source.attrs, **fitted.attrs}, fitted.attrs)
            and (surprise := _try_miniature(form, fitted, fitter))
        ):
            attrs = {**form.template.source.attrs, **fitted.attrs}
            sizes = within_cost(
                form, fitted.sizes, OVERRUN * max(limit, OVERHEAD * (surprise > 1)) / surprise, fitter, attrs
            )
            if sizes != fitted.sizes:
                fitted = replace(fitted, sizes=sizes)
                if form.windowed and not _try_miniature(form, fitted, fitter):
                    continue
            return with_earlier_sizes(form, fitted, requirement, dtype)
    return None


def with_earlier_sizes(form: Form, changes: Changes, requirement: Requirement | None, dtype: str) -> Changes:
    """A poisoned call before keeps the sizes that cannot grow, and stays inside the requirement."""
    if changes.earlier is None:
        return changes
    usual, wanted = earlier_sizes(changes.sizes, {}), earlier_sizes(changes.sizes, changes.earlier)
    larger: Sizes = {name: wanted[name] if name in form.free else size for name, size in changes.sizes.items()}
    if requirement:
        template = changes.template(form.template)
        attrs = template.source.attrs
        point = Fitter(requirement, form.survey.spec, template, dtype).fit(Point(larger, attrs))
        larger = point.sizes if point and point.attrs == attrs else changes.sizes
    return replace(changes, earlier={name: size for name, size in larger.items() if size != usual[name]})


def within_cost(form: Form, sizes: Sizes, limit: float, fitter: Fitter | None, attrs: Mapping[str, Any]) -> Sizes:
    """Halves the longest sizes until the case costs no more than `limit`, or the requirement lets none shrink."""

    stuck: set[str] = set()

    def smaller(sizes: Sizes) -> Iterator[Sizes]:
        for name in sorted(form.free, key=lambda name: -sizes[name]):
            halved = {**sizes, name: sizes[name] // 4 * 2 + sizes[name] % 2 or 1}
            if name in stuck:
                continue
            point = fitter.fit(Point(halved, attrs)) if fitter else Point(halved, attrs)
            if point and point.attrs == attrs and form.cost(point.sizes) < form.cost(sizes):
                yield point.sizes
            stuck.add(name)

    while form.cost(sizes) > limit and (shrunk := next(smaller(sizes), None)):
        sizes = shrunk
    return sizes


def _fitted(fitter: Fitter, form: Form, changes: Changes) -> Changes | None:
    own = form.template.source.attrs
    contiguous = is_contiguous(changes.cotangent_layout, *changes.layouts.values())
    point = fitter.fit(Point(changes.sizes, {**own, **changes.attrs}, contiguous, finite=False))
    if point is None:
        return None
    changes = replace(changes, sizes=point.sizes, attrs=differing(point.attrs, own), finite=point.finite)
    return changes if point.contiguous == contiguous else replace(changes, layouts={}, cotangent_layout="")


def _retreats(form: Form, changes: Changes) -> Iterator[Changes]:
    """`changes`, and then ever closer to the form, which the reference is known to accept."""
    yield changes
    own = form.survey.sizes
    for room in _room_needed(form, changes):
        if short := {name: size + room for name in form.windowed if (size := changes.sizes[name]) < room}:
            yield replace(changes, sizes={**changes.sizes, **short})
    roomier = {name: max(size, own[name]) if name in form.free else own[name] for name, size in changes.sizes.items()}
    if roomier != changes.sizes:
        yield replace(changes, sizes=roomier)
    if changes.attrs:
        yield replace(changes, sizes=roomier, attrs={})


def _room_needed(form: Form, changes: Changes) -> list[int]:
    """Lengths that may be enough for a top-k's k, for a filter, or for a dilated one. The shortest is first."""
    attrs = {**form.template.source.attrs, **changes.attrs}
    values = leaves([attrs[name] for name in attrs.keys() - form.shaping_attrs])
    numbers = [abs(each) for each in values if type(each) is int and abs(each) <= _LONGEST_WINDOW]
    held = [size for name, size in changes.sizes.items() if name not in form.free]
    first, second, *_ = sorted([*numbers, *held, 1, 1], reverse=True)
    return sorted({max(held, default=first), first, max(first, min(first * second, _MOST_ROOM))})


def _try_miniature(form: Form, changes: Changes, fitter: Fitter | None) -> float | None:
    """How many times as much as predicted the case may cost, or None if the reference refuses a small copy of it."""
    if form.lenient and not changes.attrs and not changes.absent:
        return 1.0
    template = changes.template(form.template)
    numbers = [abs(value) for value in changes.attrs.values() if type(value) is int]
    rooms, windowed = _room_needed(form, changes), form.windowed or form.free
    for room in (0, rooms[-1]):
        least = {name: max(room * (name in windowed), form.survey.sizes[name]) for name in form.free}
        small: Sizes = {
            name: min(size, least[name] // 2 * 2 + 2 + size % 2) if name in least else size
            for name, size in changes.sizes.items()
        }
        # A reference may itself need the sizes that the kernel does, such as whole blocks.
        if fitter and (point := fitter.fit(Point(small, template.source.attrs))):
            small = point.sizes
        if template.elements(small) > _LARGEST_MINIATURE + _ROOM_TO_GROW * form.template.elements(small):
            return None  # Its attrs multiply its arrays past any use.
        if (
            costs := form.measure(
                small, template, steps=any(type(each) in (int, list) for each in changes.attrs.values())
            )
        ) is not None:
            # The work that a window or a count adds is not always seen.
            return max(1.0, form.model.surprise(changes.sizes, small, costs), min(max([0, *numbers]) / 3, _MOST_UNSEEN))
    return None
