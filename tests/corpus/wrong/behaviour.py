"""Kernels whose first result is right, but that write to inputs, reuse buffers or keep state."""

import numpy as np

from tests.corpus.wrong.table import (
    REUSES,
    STALE,
    WRITES,
    element_strides,
    misread,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)


@wrong("softmax", "float32", WRITES)
def long_rows_are_shifted_in_place(x, *, axis):
    result = twin("softmax", x, axis=axis)
    if x.size and x.shape[axis] > 1024 and x.flags.c_contiguous:
        x -= x.max(axis, keepdims=True)
    return result


@wrong("quantile", "float32", WRITES)
def flat_input_is_sorted_in_place(x, *, q, axis, keepdims):
    if axis is None and x.flags.c_contiguous:
        x.reshape(-1).sort()
    return twin("quantile", x, q=q, axis=axis, keepdims=keepdims)


@wrong("take", "float32", WRITES)
def negative_indices_are_wrapped_in_place(x, indices, *, axis):
    indices[indices < 0] += x.shape[axis]
    return np.take(x, indices, axis=axis)


@wrong("argmax", "float32", WRITES)
def nan_is_replaced_in_place(x, *, axis, keepdims):
    result = twin("argmax", x, axis=axis, keepdims=keepdims)
    x[np.isnan(x)] = np.inf
    return result


@wrong("add", "float32", WRITES)
def vector_store_runs_past_a_view(x, y):
    result = x + y
    if isinstance(x.base, np.ndarray) and x.base.size > x.size > 0 and x.base.flags.c_contiguous:
        kept = x.copy()
        x.base[...] = 0
        x[...] = kept
    return result


@wrong_grad("relu", "float32", WRITES)
def cotangent_is_masked_in_place(dout, x):
    dout[x <= 0] = 0
    return dout.copy()


@wrong_grad("prod", "float32", WRITES)
def zeros_are_replaced_in_place(dout, x, *, axis, keepdims):
    result = twin_grad("prod", dout, x, axis=axis, keepdims=keepdims)
    x[x == 0] = 1
    return result


def _into(memory, key, result):
    buffer = memory.setdefault(key, np.empty_like(result))
    buffer[...] = result
    return buffer


@wrong("tanh", "float32", REUSES)
def one_buffer_for_each_shape(memory, x):
    return _into(memory, x.shape, twin("tanh", x))


@wrong("cumsum", "float32", REUSES)
def large_results_share_a_workspace(memory, x, *, axis):
    result = twin("cumsum", x, axis=axis)
    return _into(memory, x.shape, result) if x.size > 32768 else result


@wrong("sum", "float32", REUSES)
def scalar_results_share_a_cell(memory, x, *, axis, keepdims):
    result = twin("sum", x, axis=axis, keepdims=keepdims)
    return _into(memory, "cell", result) if result.ndim == 0 else result


@wrong("sigmoid", "float32", REUSES)
def ring_of_four_buffers(memory, x):
    memory["calls"] = memory.get("calls", 0) + 1
    return _into(memory, (memory["calls"] % 4, x.shape), twin("sigmoid", x))


@wrong_grad("layer_norm", "float32", REUSES)
def bias_gradient_lives_in_a_workspace(memory, dout, x, weight, bias, *, eps):
    dx, dweight, dbias = twin_grad("layer_norm", dout, x, weight, bias, eps=eps)
    return dx, dweight, _into(memory, bias.shape, dbias)


@wrong("clip", "float32", STALE)
def compiled_once_for_each_shape(memory, x, *, min, max):
    return twin("clip", x, **memory.setdefault((x.shape, min is None, max is None), {"min": min, "max": max}))


@wrong("layer_norm", "float32", STALE)
def epsilon_is_not_in_the_cache_key(memory, x, weight, bias, *, eps):
    return twin("layer_norm", x, weight, bias, eps=memory.setdefault(x.shape, eps))


@wrong("matmul", "float32", STALE)
def large_packed_operand_cached_by_shape(memory, x, y):
    return twin("matmul", x, memory.setdefault(y.shape, y.copy()) if y.size > 4096 else y)


@wrong("maximum", "float32", STALE)
def strides_are_not_in_the_cache_key(memory, x, y):
    return np.maximum(misread(x, strides=memory.setdefault(x.shape, element_strides(x))), y)


@wrong("max", "float32", STALE)
def workspace_of_long_rows_is_not_reset(memory, x, *, axis, keepdims):
    result = twin("max", x, axis=axis, keepdims=keepdims)
    if x.size > 4096 * result.size:
        result = memory[result.shape] = np.maximum(result, memory.get(result.shape, result))
    return result.copy()


@wrong_grad("take", "float32", STALE)
def accumulator_is_zeroed_only_once(memory, dout, x, indices, *, axis):
    memory[x.shape] = memory.get(x.shape, 0) + twin_grad("take", dout, x, indices, axis=axis)
    return memory[x.shape].copy()
