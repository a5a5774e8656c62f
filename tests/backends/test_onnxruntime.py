"""The onnxruntime backend. Whole checks of every op are left to .ci/run."""

import re
from collections import defaultdict
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import optest
from optest.errors import UsageError
from optest.spec.catalogue import bundled

base = pytest.importorskip("optest_backends.onnxruntime.base", reason="needs optest[onnxruntime]")
runtime = base.runtime
onnx = pytest.importorskip("onnx")

PAGE = (Path(__file__).parents[2] / "docs" / "bugs" / "onnxruntime.md").read_text()
COMMAND = re.compile(r"`optest run (\w+) -b onnxruntime --dtype (\w+) --check (\w+) --case (\S+)`")
COMMANDS, CONVENTIONS = COMMAND.findall(PAGE), COMMAND.findall(PAGE.partition("## Conventions")[2])


def test_the_page_counts_the_ops_and_has_a_command_for_each_bug():
    ops = set(base.backend._forward)
    assert ops <= set(bundled())
    assert f"It has {len(ops)} of the {len(bundled())} ops" in PAGE
    assert len(COMMANDS) == PAGE.count("`optest run") > 0


@pytest.mark.skipif(not runtime.VERSIONS["onnxruntime"].startswith("1.32."), reason="the page describes 1.32")
@pytest.mark.parametrize(("op", "dtype", "check", "case"), COMMANDS)
def test_a_command_on_the_page_shows_a_bug(op, dtype, check, case):
    [record] = optest.run(op, base.backend, dtypes=dtype, checks=check, case=case).records
    assert record.status == "known"
    assert record.failures[0].known.startswith("convention" if (op, dtype, check, case) in CONVENTIONS else "bug")


@pytest.mark.parametrize("op", ["cast", "concat", "pad", "split"])
def test_bfloat16_goes_in_and_comes_out_in_every_layout(op):
    [record] = optest.run(op, base.backend, dtypes="bfloat16", checks="output").records
    assert (record.status, record.cases_unsupported) == ("passed", 0)


@pytest.mark.parametrize("op", ["dequantize_linear", "quantize_linear"])
def test_an_operator_at_an_older_opset_reaches_its_kernel(op):
    assert optest.run(op, base.backend, dtypes="float32", checks="output", case="*large*")


def test_no_operator_that_has_a_kernel_is_run_as_a_graph_of_others():
    """The runtime matches a kernel only to the version of the operator that it was registered for."""
    adapters = " ".join(file.read_text() for file in Path(base.__file__).parent.glob("*.py"))
    registered = defaultdict(list)
    for each in runtime.status.get_all_opkernel_def():
        if (each.provider, each.domain) == ("CPUExecutionProvider", "") and re.search(rf"\b{each.op_name}\b", adapters):
            registered[each.op_name].append(each.version_range)
    assert len(registered) > 80
    del registered["ReduceLogSumExp"]  # It loads at the newest opset and is wrong there, which a run must show.
    for name, ranges in registered.items():
        version = onnx.defs.get_schema(name, runtime._OLDER_OPSETS.get(name, runtime._OPSET)).since_version
        assert any(first == version or first < version <= last < runtime._OPSET for first, last in ranges), name


def test_a_dtype_with_no_kernel_passes_no_check():
    outcome = optest.run("softmax", base.backend, dtypes="bfloat16")
    assert {record.status for record in outcome.records} == {"unsupported"}


@pytest.mark.parametrize(
    ("op_type", "dtype"), [("Acos", ml_dtypes.bfloat16), ("Ceil", np.int32)], ids=["by the runtime", "by ONNX"]
)
def test_a_dtype_that_is_refused_is_unsupported(op_type, dtype):
    with pytest.raises(optest.Unsupported, match=op_type):
        base.node(op_type, np.ones(2, dtype))


def test_any_other_refusal_is_a_failure():
    with pytest.raises(runtime.ERRORS, match="Unrecognized attribute"):
        base.node("Abs", np.ones(2, np.float32), axis=0)


def test_a_session_serves_every_shape_but_only_its_own_dtypes_and_attrs():
    runtime._session.cache_clear()
    for shape in [(2,), (3, 4), (), (0,)]:
        assert base.node("Relu", np.ones(shape, np.float32)).shape == shape
    assert runtime._session.cache_info().misses == 1
    assert base.node("Relu", np.ones(1)).dtype == np.float64
    x = np.float32([-4])
    assert [base.node("LeakyRelu", x, alpha=alpha).item() for alpha in (0.5, 0.25)] == [-2, -1]
    assert [base.node("Clip", x, runtime.constant(low, x.dtype)).item() for low in (1, 2)] == [1, 2]


@pytest.mark.parametrize(("device", "advice"), [("cuda", "onnxruntime-gpu"), ("tpu", "cpu, cuda or cuda:N")])
def test_an_absent_device_is_a_usage_error(device, advice, monkeypatch):
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(UsageError, match=advice):
        runtime.check_device(device)


def test_cuda_is_asked_for_alone_and_its_failure_is_a_usage_error(monkeypatch):
    def no_driver(model, options, providers, enable_fallback):
        assert providers == [("CUDAExecutionProvider", {"device_id": "1", "use_tf32": "0"})]
        assert options.get_session_config_entry("session.disable_cpu_ep_fallback") == "1"
        assert not enable_fallback
        raise RuntimeError("no driver")

    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", no_driver)
    with pytest.raises(UsageError, match="'cuda:1': no driver"):
        runtime.check_device("cuda:1")


def test_a_convention_may_explain_an_int8_result():
    assert optest.run("quantize_linear", "onnxruntime", dtypes="float16", checks="output", effort="quick")
