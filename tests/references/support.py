"""What the proofs of the bundled references share: calling a reference, and ONNX's own test cases."""

import pkgutil
import warnings
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np
import pytest

from optest.dtypes import widen
from optest.spec.catalogue import find
from optest.values import map_leaves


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
