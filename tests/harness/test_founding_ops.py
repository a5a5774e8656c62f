"""A wrong forward and a wrong backward of each founding op fail on its founding cases, with the worst element named."""

import re

import numpy as np
import pytest

from optest import Ragged
from optest.backend.registry import find_kernel
from optest_backends.numpy import backend as numpy_backend
from tests.harness.support import check


def right(op, backward=False):
    return find_kernel(numpy_backend, op, "float32", backward=backward)


def truncating_cast(x, *, out_dtype):
    rounded = x.astype(out_dtype)
    return np.where(np.abs(rounded) > np.abs(x), np.nextafter(rounded, rounded.dtype.type(0)), rounded)


def slice_without_empty_sequences(x, offset, length):
    out = right("sequence_slice")(x, offset, length)
    return Ragged(out.data, [[size for size in out.lod[0] if size]])


def slice_grad_from_the_start(dout, x, offset, length):
    return right("sequence_slice", True)(dout, x, np.zeros_like(offset), length)


def lower_quantile(x, *, q, axis, keepdims):
    return np.quantile(x, q, axis=axis, keepdims=keepdims, method="lower")


def median_grad(dout, x, *, q, **attrs):
    return right("quantile", True)(dout, x, q=0.5, **attrs)


WRONG = [
    ("clip", "square", lambda x, min, max: np.maximum(x, min), None),
    ("clip", "square", None, lambda dout, x, **_: np.zeros_like(x)),
    ("maximum", "nan_propagates", np.fmax, None),
    ("maximum", "same_shape", None, lambda dout, x, y: (dout * (x < y), dout * (x >= y))),
    ("cast", "float32_to_float16", truncating_cast, None),
    ("cast", "float32_to_float64", None, lambda dout, x, **_: np.ones_like(x)),
    ("sequence_slice", "*", slice_without_empty_sequences, None),
    ("sequence_slice", "ordinary", None, slice_grad_from_the_start),
    ("quantile", "single_q", lower_quantile, None),
    ("quantile", "keepdims", None, median_grad),
]


@pytest.mark.parametrize(("op", "case", "forward", "backward"), WRONG)
def test_the_worst_element_is_named(op, case, forward, backward):
    record = check(op, forward, backward, only=case)
    assert record.status == "failed"
    assert all(re.search(r"worst at (sequence )?\[[\d, ]+\]: got ", each.message) for each in record.failures)
