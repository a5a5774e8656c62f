"""Builds a model of one node, and runs it."""

import ctypes
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as status

from optest import Unsupported, UsageError
from optest_backends.arguments import Array

VERSIONS = {"onnxruntime": onnxruntime.__version__}
ERRORS = (status.Fail, status.InvalidArgument, status.InvalidGraph, status.RuntimeException)

# The newest that the runtime loads, and the first with signed shifts and a floating-point remainder.
_OPSET = 28
# The newest at which the runtime has a kernel for these. At 28 it cannot load them, or expands Attention into a graph.
_OLDER_OPSETS = {"Attention": 24, "DequantizeLinear": 27, "QuantizeLinear": 27, "Swish": 24}
# One check needs a few dozen sessions at most, and each holds on to its memory.
_SESSIONS_KEPT = 128
# Failures arrive as exceptions, which the log would only repeat.
_FATAL_ONLY = 4
_CUDA = "CUDAExecutionProvider"
_LACKS_KERNEL = re.compile(
    r"Could not find an implementation for \w+|Failed to find kernel for \w+"
    r"|Type '[\w()]+' of input parameter \(\w+\) of operator \(\w+\)"
    r"|fallback to CPU EP has been explicitly disabled"
)


@dataclass(frozen=True)
class Constant:
    """An input that is stored in the model, as a serialised TensorProto."""

    tensor: bytes


Input = Array | list[Array] | Constant | None
"""A list is an ONNX sequence, and None an optional input that is absent."""


@dataclass(frozen=True)
class _Slot:
    """What a model says of an input that is fed. The shape is left open, so that one session serves all."""

    element_type: int
    is_sequence: bool


@dataclass(frozen=True)
class _Node:
    op_type: str
    slots: tuple[_Slot | Constant | None, ...]
    outputs: int
    attributes: tuple[tuple[str, Any], ...]


def element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def constant(values: Any, dtype: Any = np.int64) -> Constant:
    """An attr that ONNX takes as an input."""
    return Constant(numpy_helper.from_array(np.array(values, dtype)).SerializeToString())


def check_device(device: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", device):
        raise UsageError(f"onnxruntime runs on cpu, cuda or cuda:N, not on {device!r}.")
    if device == "cpu":
        return
    if _CUDA not in onnxruntime.get_available_providers():
        raise UsageError(f"This onnxruntime has no device {device!r}. Replace it with the package onnxruntime-gpu.")
    try:
        run(device, "Abs", [np.ones(1, np.float32)], 1, {})
    except (Unsupported, RuntimeError, *ERRORS) as error:
        raise UsageError(f"onnxruntime cannot use the device {device!r}: {error}") from error


def run(device: str, op_type: str, inputs: Sequence[Input], outputs: int, attributes: dict[str, Any]) -> list[Array]:
    hashable = tuple((name, tuple(value) if isinstance(value, list) else value) for name, value in attributes.items())
    node = _Node(op_type, tuple(map(_slot, inputs)), outputs, hashable)
    session = _session(node, device)
    feeds: dict[str, Any] = {f"x{at}": each for at, each in enumerate(inputs) if isinstance(node.slots[at], _Slot)}
    if not any(each.type == "tensor(bfloat16)" for each in (*session.get_inputs(), *session.get_outputs())):
        return list(session.run(None, feeds))
    # The plain call, which models' users make, neither takes nor returns bfloat16.
    results = session.run_with_ort_values(None, {name: _to_value(array) for name, array in feeds.items()})
    return [_from_value(result) for result in results]


def _slot(given: Input) -> _Slot | Constant | None:
    if given is None or isinstance(given, Constant):
        return given
    array = given[0] if isinstance(given, list) else given
    return _Slot(element_type(array.dtype), isinstance(given, list))


def _model(node: _Node) -> bytes:
    names = [f"x{at}" if slot else "" for at, slot in enumerate(node.slots)]
    results = [f"y{at}" for at in range(node.outputs)]
    inputs, constants = [], []
    for name, slot in zip(names, node.slots, strict=True):
        if isinstance(slot, Constant):
            constants.append(TensorProto.FromString(slot.tensor))
            constants[-1].name = name
        elif slot:
            describe = helper.make_tensor_sequence_value_info if slot.is_sequence else helper.make_tensor_value_info
            inputs.append(describe(name, slot.element_type, None))
    call = helper.make_node(node.op_type, names, results, **dict(node.attributes))
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph([call], node.op_type, inputs, outputs, constants)
    opset = helper.make_opsetid("", _OLDER_OPSETS.get(node.op_type, _OPSET))
    return bytes(helper.make_model_gen_version(graph, opset_imports=[opset]).SerializeToString())


@lru_cache(_SESSIONS_KEPT)
def _session(node: _Node, device: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = _FATAL_ONLY
    provider: Any = "CPUExecutionProvider"
    if device != "cpu":
        # By default it multiplies and convolves float32 in TF32.
        provider = (_CUDA, {"device_id": device.partition(":")[2] or "0", "use_tf32": "0"})
        # Otherwise a node that CUDA lacks would run on the CPU, and be reported as the GPU's.
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        return onnxruntime.InferenceSession(_model(node), options, [provider], enable_fallback=False)
    except (status.NotImplemented, *ERRORS) as error:
        if _LACKS_KERNEL.search(str(error)):
            raise Unsupported(f"onnxruntime has no {node.op_type} for these dtypes on {device}") from error
        raise


def _to_value(array: Array) -> Any:
    # An OrtValue has no strides, and this constructor reads freed memory when it is given any.
    dense = np.asarray(array, order="C")
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(dense, element_type(dense.dtype))


def _from_value(value: Any) -> Array:
    contents = bytearray(ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes()))
    return np.frombuffer(contents, helper.tensor_dtype_to_np_dtype(value.element_type())).reshape(value.shape())


onnxruntime.set_default_logger_severity(_FATAL_ONLY)
