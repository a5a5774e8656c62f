"""What the proofs of the bundled references share: calling a reference or a kernel, and cases to call it on."""

import pkgutil
import warnings
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np
import pytest

from optest.backend.registry import find_kernel
from optest.dtypes import widen
from optest.spec.catalogue import find
from optest.spec.model import Code
from optest.values import leaves, map_leaves
from optest_backends.numpy import backend


def reference(op, *inputs, dtype="float64", **attrs):
    """The reference of `op` on arrays, as the harness calls it: floats in float64, and defaults filled in.

    Optional inputs at the end may be left out. `dtype` is the name of the dtype under test.
    """
    spec = find(op)
    assert spec is not None, f"no spec for {op}"
    assert attrs.keys() <= spec.attrs.keys(), f"{op} has no attr {attrs.keys() - spec.attrs.keys()}"
    absent = [None] * (len(spec.inputs) - len(inputs))
    values = map_leaves(lambda array: widen(np.asarray(array)), [*inputs, *absent])
    named = dict(zip((each.name for each in spec.inputs), values, strict=True))
    with np.errstate(all="ignore"):
        return spec.reference.function({**named, **spec.attrs, **attrs, "dtype": dtype})


def kernel(op, *inputs, backward=False, **attrs):
    """The numpy backend's kernel of `op`, with defaults filled in. A backward's first input is the cotangent."""
    return find_kernel(backend, op, "float64", backward=backward)(*inputs, **{**find(op).attrs, **attrs})


def undefined(op, *inputs, dtype="float32", **attrs):
    """The spec's mask of results that it leaves undecided in `dtype`, as nested lists."""
    spec = find(op)
    named = {each.name: np.asarray(value) for each, value in zip(spec.inputs, inputs, strict=True)}
    with np.errstate(all="ignore"):
        return np.asarray(spec.undefined.function({**named, **spec.attrs, **attrs, "dtype": dtype})).tolist()


def declared_calls(op):
    """Inputs and attrs for each valid case of `op` that gives its inputs' shapes. Floats are float64."""
    spec, rng, calls = find(op), np.random.default_rng(0), []
    for case in spec.cases:
        if case.raises or case.expect or any(data.values is not None for data in leaves(list(case.inputs.values()))):
            continue
        seen = dict(case.attrs)
        for each in spec.inputs:
            data = case.inputs[each.name]
            seen[each.name] = (
                [_draw(one, each, seen, rng) for one in data] if each.is_list else _draw(data, each, seen, rng)
            )
        calls.append(([seen[each.name] for each in spec.inputs], dict(case.attrs)))
    assert calls, f"{op} draws no case"
    return calls


def assert_declared_calls_match_torch(op, torch_function):
    """`torch_function(torch, op)` gives `op` written with torch. Skips the test without torch."""
    from tests.specs.torch_proof import assert_matches_torch, torch

    function = torch_function(torch, op)
    for inputs, attrs in declared_calls(op):
        # torch's gradient at a NaN is its own convention.
        if find(op).grad and not any(np.isnan(each).any() for each in leaves(inputs)):
            assert_matches_torch(op, function, inputs, attrs)
            continue
        expected = function(*map(torch.tensor, inputs), **attrs).numpy()
        for run in (reference, kernel):
            np.testing.assert_allclose(run(op, *inputs, **attrs), expected, rtol=1e-12, strict=True, err_msg=str(attrs))


def _draw(data, description, seen, rng):
    if description.domain:
        low, high = (bound.function(seen) if isinstance(bound, Code) else bound for bound in description.domain)
        return rng.integers(low, high, data.shape, endpoint=True)
    whole = data.draw == "integers"
    array = np.asarray(
        rng.integers(*data.parameters, data.shape, endpoint=True) if whole else rng.normal(size=data.shape), float
    )
    for index, value in data.put:
        array[index] = value
    return description.constrain.function({**seen, description.name: array}) if description.constrain else array


@dataclass(frozen=True)
class NodeCase:
    name: str
    attrs: dict
    """The attributes that the node sets, without ONNX's defaults. Strings are `str`."""
    inputs: list
    """One entry for each input that the node lists, with None where it leaves one out."""
    outputs: list
    rtol: float
    atol: float

    def input(self, position):
        """An optional input, or None."""
        return self.inputs[position] if position < len(self.inputs) else None


@cache
def node_cases(op_type):
    """The installed onnx package's test cases for `op_type`, such as "ReduceSum". Skips the test without onnx."""
    pytest.importorskip("onnx")
    package = import_module("onnx.backend.test.case.node")
    # Importing an op's module registers its cases. `load_model_tests` imports them all, which takes many seconds.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in pkgutil.iter_modules(package.__path__):
            if module.name.replace("_", "") == op_type.lower():
                import_module(f"{package.__name__}.{module.name}")
    cases = tuple(
        _node_case(case)
        for case in package._NodeTestCases
        if [node.op_type for node in case.model.graph.node] == [op_type] and "_expanded" not in case.name
    )
    assert cases, f"onnx has no test case for {op_type}"
    return cases


def assert_matches_onnx(op_type, translate, at_least):
    """`translate` gives our outputs for a NodeCase, or None where our signature cannot say what the node does."""
    compared = 0
    for case in node_cases(op_type):
        if (outputs := translate(case)) is not None:
            compared += 1
            for ours, theirs in zip(leaves(outputs), case.outputs, strict=True):
                assert np.shape(ours) == theirs.shape, case.name
                rounded = widen(np.asarray(ours).astype(theirs.dtype))
                np.testing.assert_allclose(rounded, widen(theirs), rtol=case.rtol, atol=case.atol, err_msg=case.name)
    assert compared >= at_least


def _node_case(case):
    import onnx

    def attribute(proto):
        value = onnx.helper.get_attribute_value(proto)
        return value.decode() if isinstance(value, bytes) else value

    def array(value):
        return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)

    (node,), ((inputs, outputs),) = case.model.graph.node, case.data_sets
    given = iter(map_leaves(array, list(inputs)))
    return NodeCase(
        name=case.name,
        attrs={each.name: attribute(each) for each in node.attribute},
        inputs=[next(given) if name else None for name in node.input],
        outputs=map_leaves(array, list(outputs)),
        rtol=case.rtol,
        atol=case.atol,
    )
