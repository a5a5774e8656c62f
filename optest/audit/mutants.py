"""Wrong kernels, made from a spec's own reference. None knows an op."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from optest.audit.narrow_sums import ACCUMULATORS, with_narrow_sums
from optest.audit.subject import Subject
from optest.backend.arrays import memory_behind
from optest.cases.layouts import lay_out
from optest.dtypes import DTYPES, Array, is_float, name_of, round_to, widen
from optest.harness.calls import same_bits
from optest.ragged import Ragged
from optest.results import Check
from optest.spec.model import OpSpec
from optest.values import leaves, map_leaves, with_leaves

Answer = Callable[[Subject], Any]
Change = Callable[[Array], Array]

# A warp, a block, a page of floats, and the range of a 16-bit index.
_LENGTHS = (32, 1024, 4096, 65536)
_VECTOR_WIDTH, _TILE = 8, 32
HALF_TYPES = ("float16", "bfloat16")
# 1% in bfloat16.
_BIAS_EPS = 1.28
# Well above what rounding explains, and under the tolerances that people type to get a test to pass.
_ERROR, _ERROR_ROUNDINGS = 2.0**-10, 32
_ONE_ELEMENT_ERROR = 0.01
_SMALL, _SMALL_ROUNDINGS = 1e-4, 16
_LARGE = 64
_FEWER_BITS = {"float64": 24, "float32": 11, "float16": 8, "bfloat16": 4, "float8_e4m3fn": 3}
"""The significant bits of the next narrower format: float32, TF32, bfloat16, float8 and float8_e5m2."""


@dataclass(frozen=True)
class Mutant:
    name: str
    """What the kernel does, as in "a kernel that ..."."""
    answer: Answer
    """Its result on a case, or None where it is plain that the fault is not reached."""
    attr: str = ""
    """The attr that it ignores, if any."""
    writes_to_inputs: bool = False


def mutants(spec: OpSpec, dtype: str, check: Check) -> list[Mutant]:
    own = _backward(spec) if check == "grad" else _forward(spec, dtype)
    return [*own, *_shared(spec), *_rounding_faults(spec, dtype, check)]


def usual_value(spec: OpSpec, attr: str) -> Any:
    """What a kernel that ignores `attr` takes it to be."""
    declared = (case.attrs[attr] for case in spec.cases if not case.raises)
    return next(declared, None) if attr in spec.required else spec.attrs[attr]


def _shared(spec: OpSpec) -> Iterator[Mutant]:
    for attr in spec.attrs:
        yield Mutant(f"ignores the attr {attr}", partial(_with_attr, attr, usual_value(spec, attr)), attr=attr)
    yield Mutant("ignores its inputs' strides", _strides_ignored)
    yield Mutant(f"leaves the tail past a multiple of {_VECTOR_WIDTH} unwritten", _results(_without_tail))
    yield Mutant("writes the first row only", _results(lambda array: _cut(array, 1, axes=1)))
    yield Mutant(
        f"writes only the first row and column of its {_TILE} by {_TILE} tiles", _results(_without_inner_tiles)
    )
    yield Mutant(f"reads its first {_TILE} columns again for the next", _inputs(_first_tile_twice))
    yield Mutant("returns the wrong dtype", _results(_other_dtype))
    yield Mutant("returns a flat array", _results(np.ravel))
    yield Mutant("raises on an empty input", _refuses_empty)
    yield Mutant("writes to an input", lambda subject: subject.right, writes_to_inputs=True)


def _forward(spec: OpSpec, dtype: str) -> Iterator[Mutant]:
    yield Mutant("returns zeros", _results(np.zeros_like))
    yield Mutant("returns its first input", _identity)
    yield Mutant("flips the result's sign", _results(_negated))
    yield Mutant("is off by a small factor", _results(_scaled))
    yield Mutant("is off by one in integer results", _results(lambda array: array + 1 if _is_int(array) else array))
    yield Mutant("gets the last element wrong", _results(_last_wrong))
    yield Mutant("loses its inputs' signs", _inputs(np.abs))
    yield Mutant(f"clamps its inputs to ±{_LARGE}", _inputs(_clamped))
    for length in _LENGTHS:
        yield Mutant(f"reads nothing past a length of {length:,}", _inputs(partial(_cut, length=length)))
    for first, second in combinations([each.name for each in spec.inputs], 2):
        yield Mutant(f"swaps {first} and {second}", partial(_swapped, first, second))
    for each in spec.inputs:
        if each.optional:
            yield Mutant(f"ignores the input {each.name}", partial(_without_input, each.name))
    if any(each.ragged for each in spec.inputs):
        yield Mutant("loses empty sequences", _empty_sequences_lost)
    yield from _float_faults(dtype) if is_float(dtype) else _integer_faults()


def _float_faults(dtype: str) -> Iterator[Mutant]:
    for side, through in (("inputs", _inputs), ("results", _results)):
        yield Mutant(f"turns NaN {side} into zeros", through(_floats(lambda wide, _: np.where(wide == wide, wide, 0))))
        yield Mutant(f"clamps infinite {side}", through(_floats(_finite)))
        yield Mutant(f"holds its {side} in lower precision", through(_floats(_coarse)))
    # A sound formula may lose what is under a few roundings of 1, as log(1 + x) does in a half type.
    small = max(_SMALL, _SMALL_ROUNDINGS * DTYPES[dtype].eps * (dtype in HALF_TYPES))
    flushed = _floats(lambda wide, _: np.where(np.abs(wide) < small, wide * 0, wide))
    yield Mutant(f"returns zero for results under {small:.2g}", _results(flushed))


def _rounding_faults(spec: OpSpec, dtype: str, check: Check) -> Iterator[Mutant]:
    if dtype in HALF_TYPES:
        bias = _BIAS_EPS * DTYPES[dtype].eps
        biased = _floats(lambda wide, own: _unless_overflowing(wide * (1 + bias), wide, own))
        yield Mutant(f"is {bias:.2%} too large on average", _results(biased))
    if check == "output" and dtype in HALF_TYPES:
        yield Mutant("rounds toward zero", _truncated)
    if check == "output" and dtype in ACCUMULATORS and spec.library == "numpy":
        yield Mutant(f"keeps its sums in {ACCUMULATORS[dtype]}", with_narrow_sums)


def _truncated(subject: Subject) -> Any:
    def cut(exact: Array, rounded: Array) -> Array:
        if not is_float(rounded):
            return rounded
        step = DTYPES[name_of(rounded)].ulp(exact)
        return np.where(
            np.isfinite(rounded), round_to(np.asarray(np.trunc(exact / step) * step), name_of(rounded)), rounded
        )

    expected = subject.trial.expected
    return with_leaves(subject.right, map(cut, expected.arrays, expected.rounded))


def _without_inner_tiles(array: Array) -> Array:
    result = array.copy()
    if array.ndim > 1:
        result[..., _TILE:, _TILE:] = np.zeros((), array.dtype)
    return result


def _first_tile_twice(array: Array) -> Array:
    if not array.ndim or array.shape[-1] < 2 * _TILE:
        return array
    return np.concatenate([array[..., :_TILE], array[..., :_TILE], array[..., 2 * _TILE :]], axis=-1)


def _integer_faults() -> Iterator[Mutant]:
    for carrier in ("float64", "float32", "int32"):
        yield Mutant(f"passes integers through {carrier}", _inputs(partial(_through, carrier)))


def _backward(spec: OpSpec) -> Iterator[Mutant]:
    faults: dict[str, Change] = {
        "returns a zero gradient": np.zeros_like,
        "flips the gradient's sign": _negated,
        "is off by a small factor in the gradient": _scaled,
        "gets one element wrong in the gradient": _largest_wrong,
    }
    for number, name in enumerate(spec.grad):
        for fault, change in faults.items():
            yield Mutant(f"{fault} of {name}", partial(_one_gradient, number, change))
    yield Mutant("holds its gradients in lower precision", _results(_floats(_coarse)))
    yield Mutant(f"writes nothing past a length of {_LENGTHS[0]}", _short_gradient)
    yield Mutant("ignores the cotangent", _cotangents(np.ones_like))
    yield Mutant("loses the cotangent's signs", _cotangents(np.abs))
    yield Mutant("ignores the cotangent's strides", _cotangent_strides_ignored)
    if len(spec.grad) > 1:
        yield Mutant("returns its gradients in reverse order", lambda subject: subject.right[::-1])


def _results(change: Change) -> Answer:
    return lambda subject: map_leaves(lambda array: np.asarray(change(array)), subject.right)


def _inputs(change: Change) -> Answer:
    """Changes the op's data, and not its indices or masks, which have a dtype of their own."""

    def answer(subject: Subject) -> Any:
        case = subject.case
        arrays = [np.asarray(change(each)) if name_of(each) == case.dtype else each for each in case.arrays]
        return None if all(map(same_bits, arrays, case.arrays)) else subject.on_arrays(arrays)

    return answer


def _cotangents(change: Change) -> Answer:
    return lambda subject: subject.with_cotangent([change(array) for array in leaves(subject.cotangent)])


def _floats(change: Callable[[Array, str], Array]) -> Change:
    """`change` gets an array as float64, with the name of its dtype."""

    def changed(array: Array) -> Array:
        dtype = name_of(array)
        return round_to(np.asarray(change(widen(array), dtype)), dtype) if is_float(array) else array

    return changed


def _is_int(array: Array) -> bool:
    return array.dtype.kind in "iu"


def _finite(wide: Array, dtype: str) -> Array:
    return np.asarray(np.clip(wide, -DTYPES[dtype].max, DTYPES[dtype].max))


def _coarse(wide: Array, dtype: str) -> Array:
    """Fewer digits and the same range, since an overflow would fail under any tolerance."""
    fraction, exponent = np.frexp(wide)
    scale = 2.0 ** _FEWER_BITS.get(dtype, 1)
    return _unless_overflowing(np.ldexp(np.rint(fraction * scale) / scale, exponent), wide, dtype)


def _unless_overflowing(changed: Array, wide: Array, dtype: str) -> Array:
    return np.where((np.abs(changed) <= DTYPES[dtype].max) & (np.abs(wide) <= DTYPES[dtype].max), changed, wide)


def _factor(dtype: str, error: float) -> float:
    return 1 + max(error, _ERROR_ROUNDINGS * DTYPES[dtype].eps)


_scaled = _floats(lambda wide, dtype: _unless_overflowing(wide * _factor(dtype, _ERROR), wide, dtype))


def _negated(array: Array) -> Array:
    return np.asarray(~array if array.dtype == bool else -array)


def _clamped(array: Array) -> Array:
    wide = array.astype(np.float64)
    large = np.isfinite(wide) & (np.abs(wide) > _LARGE)
    return np.where(large, np.copysign(_LARGE, wide).astype(array.dtype), array)


def _through(carrier: str, array: Array) -> Array:
    return array.astype(carrier).astype(array.dtype)


def _other_dtype(array: Array) -> Array:
    return array.astype(np.float32 if array.dtype == np.float64 else np.float64)


def _cut(array: Array, length: int, axes: int | None = None) -> Array:
    """Zeros past `length`, on the first `axes` axes or on all."""
    if max(array.shape[:axes], default=0) <= length:
        return array
    kept, result = (slice(length),) * len(array.shape[:axes]), np.zeros_like(array)
    result[kept] = array[kept]
    return result


def _without_tail(array: Array) -> Array:
    whole = array.size - array.size % _VECTOR_WIDTH
    return _cut(array.ravel(), whole).reshape(array.shape) if whole else array


def _last_wrong(array: Array) -> Array:
    if not array.size:
        return array
    result = array.copy()
    result.flat[-1] = not array.flat[-1] if not is_float(array) else array.flat[-1] * 1.5
    return result


@_floats
def _largest_wrong(wide: Array, dtype: str) -> Array:
    result = wide.copy()
    if wide.size:
        result.flat[np.argmax(np.nan_to_num(np.abs(wide), posinf=0))] *= _factor(dtype, _ONE_ELEMENT_ERROR)
    return _unless_overflowing(result, wide, dtype)


def _identity(subject: Subject) -> Any:
    arrays, results = subject.case.arrays, leaves(subject.right)
    if not arrays or not results:
        return None
    return with_leaves(subject.right, [round_to(widen(arrays[0]), name_of(results[0])), *results[1:]])


def _with_attr(attr: str, value: Any, subject: Subject) -> Any:
    attrs = subject.case.attrs
    return None if repr(attrs[attr]) == repr(value) else subject.on(attrs={**attrs, attr: value})


def _swapped(first: str, second: str, subject: Subject) -> Any:
    inputs = subject.case.inputs
    forms = [[(array.shape, array.dtype) for array in leaves(inputs[name])] for name in (first, second)]
    if forms[0] != forms[1]:
        return None
    return subject.on(inputs={**inputs, first: inputs[second], second: inputs[first]})


def _without_input(name: str, subject: Subject) -> Any:
    inputs = subject.case.inputs
    return None if inputs[name] is None else subject.on(inputs={**inputs, name: None})


def _as_if_contiguous(array: Array, layout: str) -> Array:
    """What lies at the start of the memory behind `array`, once it is laid out."""
    return memory_behind(lay_out(array, layout))[: array.size].reshape(array.shape)


def _strides_ignored(subject: Subject) -> Any:
    case = subject.case
    if not case.layouts:
        return None
    return subject.on_arrays([_as_if_contiguous(each, case.layouts.get(at, "")) for at, each in enumerate(case.arrays)])


def _cotangent_strides_ignored(subject: Subject) -> Any:
    layout = subject.case.cotangent_layout
    return _cotangents(partial(_as_if_contiguous, layout=layout))(subject) if layout else None


def _refuses_empty(subject: Subject) -> Any:
    if all(array.size for array in subject.case.arrays):
        return None
    raise ValueError("an input is empty")


def _without_empty(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_without_empty, value))
    return Ragged(value.data, [filter(None, level) for level in value.lod]) if isinstance(value, Ragged) else value


def lods(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [lod for item in value for lod in lods(item)]
    return [value.lod] if isinstance(value, Ragged) else []


def _empty_sequences_lost(subject: Subject) -> Any:
    if lods(subject.right):
        return _without_empty(subject.right)
    return subject.on(inputs={name: _without_empty(value) for name, value in subject.case.inputs.items()})


def _one_gradient(number: int, change: Change, subject: Subject) -> Any:
    changed = map_leaves(lambda array: np.asarray(change(array)), subject.right[number])
    return (*subject.right[:number], changed, *subject.right[number + 1 :])


def _short_gradient(subject: Subject) -> Any:
    long = any(size > _LENGTHS[0] for array in subject.case.arrays for size in array.shape)
    return _results(partial(_cut, length=_LENGTHS[0]))(subject) if long else None
