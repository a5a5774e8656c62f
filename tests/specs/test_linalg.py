"""The linalg references against ONNX's node test cases, and with the numpy kernels against torch."""

import numpy as np
import pytest

from tests.specs.support import node_cases, reference


def _linear(case):
    x, weight, bias = case.inputs[0], case.inputs[1], case.input(2)
    if bias is not None and np.prod(bias.shape[:-1]) > 1:
        return None
    x = (x.T if case.attrs.get("transA") else x) * case.attrs.get("alpha", 1)
    weight = weight if case.attrs.get("transB") else weight.T
    if bias is not None:
        bias = np.broadcast_to(bias.ravel(), len(weight)) * case.attrs.get("beta", 1)
    return reference("linear", x, weight, bias)


@pytest.mark.parametrize(
    ("op_type", "translate", "least"),
    [
        ("MatMul", lambda case: reference("matmul", *case.inputs), 3),
        ("Gemm", _linear, 10),
        ("Einsum", lambda case: reference("vecdot", *case.inputs) if case.attrs["equation"] == "i,i" else None, 1),
    ],
)
def test_reference_gives_onnx_results(op_type, translate, least):
    compared = [(case, got) for case in node_cases(op_type) if (got := translate(case)) is not None]
    assert len(compared) >= least
    for case, got in compared:
        assert got.shape == case.outputs[0].shape, case.name
        np.testing.assert_allclose(got, case.outputs[0], case.rtol, case.atol, err_msg=case.name)


@pytest.mark.parametrize(
    ("op", "shapes", "attrs"),
    [
        *(
            ("matmul", [x, y], {})
            for x in [(4,), (3, 4), (2, 3, 4), (5, 1, 3, 4), (0, 4)]
            for y in [(4,), (4, 5), (2, 4, 5), (1, 4, 1)]
        ),
        ("matmul", [(3, 0), (0, 2)], {}),
        *(("linear", [x, (5, 4), bias], {}) for x in [(4,), (2, 3, 4)] for bias in [(5,), None]),
        ("outer", [(3,), (5,)], {}),
        *(("vecdot", [(2, 3, 4), (2, 3, 4)], {"axis": axis}) for axis in [-1, -2, -3]),
        ("vecdot", [(2, 1, 5), (3, 5)], {"axis": -1}),
        ("vecdot", [(4, 1), (2, 4, 3)], {"axis": -2}),
    ],
)
def test_against_torch(op, shapes, attrs):
    from tests.specs.torch_proof import assert_matches_torch, torch

    function = {
        "matmul": torch.matmul,
        "linear": torch.nn.functional.linear,
        "outer": torch.outer,
        "vecdot": lambda x, y, axis: torch.linalg.vecdot(x, y, dim=axis),
    }[op]
    random = np.random.default_rng(0)
    assert_matches_torch(op, function, [shape and random.normal(size=shape) for shape in shapes], attrs)


@pytest.mark.parametrize("op", ["matmul", "vecdot", "outer"])
@pytest.mark.parametrize(("dtype", "value"), [("int32", 2**31 - 3), ("int64", 2**53 + 1), ("int64", 2**63 - 3)])
def test_integers_are_exact_and_wrap(op, dtype, value):
    half = 2 ** (np.iinfo(dtype).bits - 1)
    got = reference(op, np.array([value], dtype), np.array([3], dtype))
    assert (got.dtype, got.item()) == (dtype, (3 * value + half) % (2 * half) - half)
