"""Compares a bundled reference, and the numpy kernels with it, against a function written with torch, in float64."""

import numpy as np
import pytest

from optest.backend.registry import find_kernel
from optest.spec.catalogue import find
from optest.values import leaves, map_leaves, with_leaves
from optest_backends.numpy import backend
from tests.specs.support import reference

torch = pytest.importorskip("torch")


def declared_attrs(op):
    """Each different set of attrs among the spec's valid cases."""
    return list({repr(case.attrs): dict(case.attrs) for case in find(op).cases if not case.raises}.values())


def _assert_close(got, expected, context):
    for ours, theirs in zip(leaves(got), expected, strict=True):
        np.testing.assert_allclose(ours, theirs.detach().numpy(), rtol=1e-10, atol=1e-12, err_msg=context, strict=True)


def assert_matches_torch(op, function, inputs, attrs):
    """`function` takes the inputs as tensors and the attrs. The first output is the differentiable one."""
    spec, context = find(op), f"{op} {[np.shape(each) for each in leaves(inputs)]} {attrs}"
    tensors = map_leaves(lambda array: torch.tensor(array, requires_grad=array.dtype.kind == "f"), inputs)
    expected = leaves(function(*tensors, **attrs))
    _assert_close(reference(op, *inputs, **attrs), expected, f"reference of {context}")
    out = find_kernel(backend, op, "float64")(*inputs, **attrs)
    _assert_close(out, expected, f"kernel of {context}")

    cotangent = np.asarray(np.random.default_rng(0).normal(size=expected[0].shape))
    named = dict(zip((each.name for each in spec.inputs), tensors, strict=True))
    gradients = torch.autograd.grad(expected[0], leaves([named[name] for name in spec.grad]), torch.tensor(cotangent))
    dout = with_leaves(out, [cotangent, None])
    _assert_close(find_kernel(backend, op, "float64", backward=True)(dout, *inputs, **attrs), gradients, context)
