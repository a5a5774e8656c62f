"""What sets a case apart from an ordinary one, read from its contents."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from optest.cases.case import Case
from optest.dtypes import Array, is_float, name_of
from optest.harness.settings import Settings
from optest.results import CLASSES, Check
from optest.spec.model import OpSpec

# Ordinary draws stay well under this, and exp overflows in float32 only past it.
_LARGEST_FLOAT = 50.0
_LARGEST_INTEGER = 100
# One of a million ordinary draws seldom comes this near to zero.
_TINY_ELEMENT = 1e-8
# An array with nothing larger is tiny as a whole. That of a few ordinary draws may be so by chance.
_TINY_ARRAY, _FEW = 0.01, 4
_SMALLEST_ORDINARY = 0.001
_CHUNK = 1 << 16
ORDINARY_SIZES = range(2, 17)

Traits = Mapping[str, str]
"""Keys of CLASSES, the most harmful first, each with its trigger in words that hold across ops."""


def traits_of(spec: OpSpec, case: Case, check: Check, odd: Collection[str] | None = None) -> Traits:
    """All but a size, since any size may be the one that a fault needs. An earlier call counts as part of its case.

    `odd` is the case's `odd_words`, if they are known.
    """
    if check == "error":
        return {"arguments": ""}
    words = {*(odd_words(spec, case) if odd is None else odd), *(odd_words(spec, case.earlier) if case.earlier else ())}
    found = {
        "layout": sorted({*case.layouts.values(), case.cotangent_layout} - {""}),
        "attr": changed_attrs(spec, case),
        "magnitude": sorted(words & {"huge", "tiny"}),
        "nonfinite": sorted(words & {"NaN", "inf"}),
        "empty": ["empty"] * any(array.size == 0 for array in case.arrays),
    }
    return {name: ", ".join(found[name]) for name in CLASSES if found.get(name)}


def odd_words(spec: OpSpec, case: Case) -> set[str]:
    data = [array for _, array in data_arrays(spec, case)]
    data += [np.array(case.cotangent_scale)] * (case.cotangent_scale != 1)
    return {word for array in data if array.size for word in _odd_words(array)}


def is_selected(case: Case, traits: Traits, settings: Settings) -> bool:
    """A case belongs to the least harmful class that a failure of it could need. Any trait leaves it out."""
    sized = case.searched or not all(size in ORDINARY_SIZES for array in case.arrays for size in array.shape)
    own = next(reversed(list(traits)), "size" if sized else "ordinary")
    return own in (settings.classes or CLASSES) and {own, *traits}.isdisjoint(settings.skip_classes)


def is_ordinary(traits: Traits) -> bool:
    """Whether the case has everyday values, in contiguous arrays of any size, with any attrs."""
    return traits.keys() <= {"attr"}


def changed_attrs(spec: OpSpec, case: Case) -> list[str]:
    optional = (name for name in case.attrs if name in spec.attrs and name not in spec.required)
    return [name for name in optional if repr(case.attrs[name]) != repr(spec.attrs[name])]


def data_arrays(spec: OpSpec, case: Case) -> Iterator[tuple[int, Array]]:
    """The widened arrays whose values have a magnitude, by position: all but indices and masks."""
    fixed = {each.name for each in spec.inputs if each.dtype}
    for position, (owner, array) in enumerate(zip(case.owners, case.wide_arrays, strict=True)):
        if is_float(array) or (owner not in fixed and name_of(array) != "bool"):
            yield position, array


def extreme(array: Array) -> Array:
    """The elements to replace, for `array` to have neither huge nor tiny ones."""
    if not is_float(array):
        return _huge(array)
    return np.asarray(_huge(array) | _below(array, _TINY_ARRAY if _all_tiny(array) else _SMALLEST_ORDINARY))


def _odd_words(array: Array) -> Iterator[str]:
    """Every case pays for this, so the extremes settle as much as they can."""
    if not is_float(array):
        yield from ["huge"] * (int(array.max()) > _LARGEST_INTEGER or int(array.min()) < -_LARGEST_INTEGER)
        return
    if array.size > _CHUNK and all(map(_is_plain, np.array_split(array.reshape(-1), array.size // _CHUNK + 1))):
        return
    sizes = np.abs(array)
    if not (largest := sizes.max()) < np.inf:
        yield from (word for word, test in (("NaN", np.isnan), ("inf", np.isinf)) if test(sizes).any())
        sizes = np.where(sizes < np.inf, sizes, 0)
        largest = sizes.max()
    yield from ["huge"] * bool(largest > _LARGEST_FLOAT)
    if (largest < _TINY_ARRAY and np.count_nonzero(sizes) >= _FEW) or sizes[sizes < _TINY_ELEMENT].any():
        yield "tiny"


def _is_plain(array: Array) -> bool:
    sizes = np.abs(array)
    return bool(_TINY_ARRAY <= sizes.max() <= _LARGEST_FLOAT and sizes.min() >= _TINY_ELEMENT)


def odd_values(array: Array, without: Collection[str]) -> Iterator[Array]:
    """A mask for each kind of value of which one element is enough to set a case apart, but for these classes."""
    if "magnitude" not in without:
        yield from (_below(array, _TINY_ELEMENT), _huge(array)) if is_float(array) else (_huge(array),)
    if "nonfinite" not in without and is_float(array):
        yield from (np.isinf(array), np.isnan(array))


def _huge(array: Array) -> Array:
    most = _LARGEST_FLOAT if is_float(array) else _LARGEST_INTEGER
    return np.asarray(((array > most) | (array < -most)) & np.isfinite(array))


def _below(array: Array, bound: float) -> Array:
    return np.asarray((array < bound) & (array > -bound) & (array != 0))


def _all_tiny(array: Array) -> bool:
    small = np.count_nonzero(_below(array, _TINY_ARRAY))
    return bool(small >= _FEW and small == np.count_nonzero(np.isfinite(array) & (array != 0)))
