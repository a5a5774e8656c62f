"""The indexing ops' references and numpy kernels, against ONNX's test cases, torch, and values known by hand."""

import numpy as np
import pytest

from optest.spec.catalogue import bundled
from tests.specs.support import (
    assert_declared_calls_match_torch,
    assert_matches_onnx,
    declared_calls,
    kernel,
    reference,
)


def _axis(case):
    return case.attrs.get("axis", 0)


def _gather(op):
    return lambda case: reference(op, *case.inputs, axis=_axis(case))


def _embedding(case):
    x, indices = case.inputs
    if _axis(case) != 0 or indices.min() < 0:
        return None
    return reference("embedding", x.reshape(len(x), -1), indices).reshape(indices.shape + x.shape[1:])


def _scatter_add(case):
    x, indices, updates = case.inputs
    if "reduction" not in case.attrs:
        # Writing to distinct places is adding to them once they are cleared.
        x = x.copy()
        np.put_along_axis(x, indices, 0, _axis(case))
    elif case.attrs["reduction"] != "add":
        return None
    return reference("scatter_add", x, indices, updates, axis=_axis(case))


def _one_hot(case):
    indices, depth, (off, on) = case.inputs
    if indices.min() < 0 or indices.max() >= depth:
        return None
    hot = reference("one_hot", indices.astype(np.int64), num_classes=int(depth))
    return np.moveaxis(np.where(hot, float(on), float(off)), -1, case.attrs.get("axis", -1))


def _expand(case):
    # ONNX also lets a 1 in the shape keep a size, which is our -1.
    x, shape = case.inputs
    return reference("broadcast_to", x, shape=[-1 if size == 1 else size for size in shape.tolist()])


def _split(case):
    x, sizes, count = case.inputs[0], case.input(1), len(case.outputs)
    if sizes is None and x.shape[_axis(case)] % count:
        return None
    return reference("split", x, sections=count if sizes is None else sizes.tolist(), axis=_axis(case))


def _transpose(case):
    (x,) = case.inputs
    return reference("permute_dims", x, axes=case.attrs.get("perm", list(range(x.ndim))[::-1]))


def _reshape(case):
    x, shape = case.inputs
    return None if 0 in shape and not case.attrs.get("allowzero") else reference("reshape", x, shape=shape.tolist())


def _trilu(case):
    return reference("triu" if case.attrs.get("upper", 1) else "tril", case.inputs[0], k=int(case.input(1) or 0))


def _pad(case):
    (x, pads), axes = case.inputs[:2], case.input(3)
    if pads.min() < 0:
        return None
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
    # ONNX's cases reflect an axis of size 1, which we refuse. Every mode repeats such an axis.
    lone = (np.array(x.shape) == 1)[:, None] & (case.attrs["mode"] == "reflect")
    x = np.pad(x, widths * lone, "edge")
    value = float(case.input(2) or 0)
    return reference("pad", x, pad_width=(widths * ~lone).tolist(), mode=case.attrs["mode"], value=value)


def _slice(case):
    starts, ends, axes, steps = (None if each is None else each.tolist() for each in map(case.input, range(1, 5)))
    return reference(
        "slice", case.inputs[0], axes=axes or list(range(len(starts))), starts=starts, ends=ends, steps=steps
    )


@pytest.mark.parametrize(
    ("op_type", "translate", "at_least"),
    [
        ("Gather", _gather("take"), 4),
        ("Gather", _embedding, 1),
        ("GatherElements", _gather("take_along_axis"), 3),
        ("ScatterElements", _scatter_add, 4),
        ("OneHot", _one_hot, 3),
        ("Expand", _expand, 2),
        ("Concat", lambda case: reference("concat", case.inputs, axis=_axis(case)), 12),
        ("Split", _split, 14),
        ("Transpose", _transpose, 7),
        ("Reshape", _reshape, 8),
        ("Tile", lambda case: reference("tile", case.inputs[0], reps=case.inputs[1].tolist()), 2),
        ("Trilu", _trilu, 18),
        ("Pad", _pad, 6),
        ("Slice", _slice, 8),
    ],
)
def test_reference_matches_onnx(op_type, translate, at_least):
    assert_matches_onnx(op_type, translate, at_least)


def _torch_function(torch, op):
    functional = torch.nn.functional

    def take(x, indices, *, axis):
        return x[(*[slice(None)] * (axis % x.ndim), indices)]

    def flip(x, *, axis):
        return x.flip(list(range(x.ndim)) if axis is None else np.ravel(axis).tolist())

    def pad(x, *, pad_width, mode, value):
        # Outside constant mode, torch pads the last three axes at most, after a batch axis.
        mode = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
        padded = functional.pad(x.reshape(1, -1, *x.shape[-3:]), np.ravel(pad_width[::-1][:3]).tolist(), mode, value)
        return padded.reshape(*x.shape[:-3], *padded.shape[2:])

    def slice_(x, *, axes, starts, ends, steps):
        # torch has no negative steps, so Python's own range picks the elements.
        for axis, *bounds in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
            x = x.index_select(axis, torch.tensor(range(x.shape[axis])[slice(*bounds)], dtype=torch.int64))
        return x

    return {
        "take": take,
        "take_along_axis": lambda x, indices, *, axis: x.gather(axis, indices % x.shape[axis]),
        "scatter_add": lambda x, indices, updates, *, axis: x.scatter_add(axis, indices % x.shape[axis], updates),
        "embedding": lambda weight, indices: functional.embedding(indices, weight),
        "one_hot": functional.one_hot,
        "broadcast_to": lambda x, *, shape: x.expand(shape),
        "concat": lambda xs, *, axis: torch.cat(xs, axis),
        "stack": lambda xs, *, axis: torch.stack(xs, axis),
        "flip": flip,
        "roll": lambda x, *, shift, axis: x.roll(shift, () if axis is None else axis),
        "permute_dims": lambda x, *, axes: x.permute(axes),
        "reshape": torch.reshape,
        "repeat": lambda x, *, repeats, axis: x.repeat_interleave(repeats, axis),
        "tile": lambda x, *, reps: x.tile(reps),
        "tril": lambda x, *, k: x.tril(k),
        "triu": lambda x, *, k: x.triu(k),
        "pad": pad,
        "slice": slice_,
    }[op]


@pytest.mark.parametrize(
    "op", sorted(op for op, path in bundled().items() if path.parent.name == "indexing" and op != "split")
)
def test_reference_and_kernels_match_torch(op):
    assert_declared_calls_match_torch(op, _torch_function)


def test_split_matches_torch():
    torch = pytest.importorskip("torch")
    for (x,), attrs in declared_calls("split"):
        sections, axis = attrs["sections"], attrs["axis"]
        if isinstance(sections, int):
            parts = torch.tensor(x).chunk(sections, axis)
        else:
            rest = x.shape[axis] - sum(max(size, 0) for size in sections)
            parts = torch.tensor(x).split([rest if size < 0 else size for size in sections], axis)
        parts = [part.numpy() for part in parts]
        np.testing.assert_equal(reference("split", x, **attrs), parts)
        np.testing.assert_equal(kernel("split", x, **attrs), parts)
        np.testing.assert_equal(kernel("split", parts, x, backward=True, **attrs), x)


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("take", [1.0, [0]], {}),
        ("take", [[1.0, 2.0], [-3]], {}),
        ("repeat", [1.0], {"repeats": 2, "axis": 0}),
        ("tril", [[1.0, 2.0]], {}),
        ("take_along_axis", [[[1.0, 2.0], [3.0, 4.0]], [[0]]], {}),
        ("scatter_add", [[1.0, 2.0], [0, 1], [1.0]], {}),
        ("pad", [[[1.0]]], {"pad_width": [[1, 1]]}),
        ("pad", [[1.0, 2.0]], {"pad_width": [[2, 0]], "mode": "reflect"}),
        ("roll", [[[1.0]]], {"shift": 1, "axis": [0, 1]}),
    ],
)
def test_calls_outside_the_op_are_refused(run, op, inputs, attrs):
    # NumPy accepts most of these. A reference that did would demand them of every kernel.
    with pytest.raises(ValueError if run is kernel else (ValueError, IndexError)):
        run(op, *map(np.array, inputs), **attrs)


@pytest.mark.parametrize("run", [reference, kernel])
def test_scatter_add_is_exact_on_integers(run):
    result = run("scatter_add", np.array([2**53, 2**63 - 1]), np.array([0, -1]), np.array([1, 1]))
    assert result.tolist() == [2**53 + 1, -(2**63)]


def test_repeated_indices_do_not_add_up_in_half_precision():
    dout, x = np.ones(4096, np.float16), np.zeros(1, np.float16)
    assert kernel("take", dout, x, np.zeros(4096, np.int64), backward=True).tolist() == [4096]
