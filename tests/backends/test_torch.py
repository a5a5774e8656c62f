"""The torch and torch_compile backends."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import optest
from optest.backend.discovery import load_backend
from optest.backend.registry import find_kernel
from optest.errors import UsageError
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec import catalogue

torch = pytest.importorskip("torch")

from optest_backends.torch import backend, compiled  # noqa: E402
from optest_backends.torch.inductor import NotCompiled, through_inductor  # noqa: E402
from tests.backends import test_torch_bugs as plain  # noqa: E402

BUGS = Path(__file__).parents[2] / "docs/bugs/torch.md"
EAGER_COMMANDS = re.findall(r"`(optest run \w+ -b torch [^`]*)`", BUGS.read_text())
ON_SOME_CPUS = {
    ("remainder", "output"): plain.test_remainder_is_nan_in_the_vector_loop,
    ("sinh", "output"): plain.test_sinh_overflows_early_in_the_vector_loop,
    ("attention", "output"): plain.test_attention_drops_nan_with_few_keys,
    ("gelu", "output"): plain.test_gelu_overflows,
    ("conv1d", "output"): plain.test_a_bfloat16_convolution_spreads_nan,
    ("conv1d", "grad"): plain.test_conv1d_adds_the_gradients_of_a_batch_in_bfloat16,
}
"""Each skips where plain torch calls do not show the bug. Wherever they do, optest must find it."""


def test_it_has_every_op_that_torch_has():
    lacking = {"sequence_reverse", "sequence_slice", "sequence_softmax", "swiglu"}
    lacking |= {op for op, path in catalogue.bundled().items() if path.parent.name == "llm"}
    assert set(catalogue.bundled()) - set(backend._forward) == lacking


def test_a_sound_op_passes_and_a_known_failure_is_no_pass():
    outcome = optest.run(["clip", "sign"], backend, dtypes="float32")
    assert outcome.ok, outcome
    assert {(record.op, record.status) for record in outcome.records} == {("clip", "passed"), ("sign", "known")}


@pytest.mark.skipif(torch.__version__ >= "2.14", reason="the page describes torch 2.13")
@pytest.mark.parametrize("command", EAGER_COMMANDS, ids=lambda command: command.split()[2])
def test_each_documented_command_shows_its_bug(command):
    _, _, op, *words = shlex.split(command)
    given = dict(zip(words[::2], words[1::2], strict=True))
    if confirm := ON_SOME_CPUS.get((op, given["--check"])):
        confirm()
    record = run_check(
        catalogue.find(op), backend, given["--dtype"], given["--check"], Settings(), only=given["--case"]
    )
    assert record.status == "failed"


def test_the_page_has_commands():
    assert len(EAGER_COMMANDS) >= 6


def test_a_dtype_that_torch_lacks_is_unsupported_and_other_errors_are_not():
    pad = find_kernel(backend, "pad", "bool")
    with pytest.raises(optest.Unsupported, match="not implemented for 'Bool'"):
        pad(torch.ones(3, dtype=torch.bool), pad_width=[[1, 1]], mode="reflect", value=0)
    with pytest.raises(RuntimeError):
        pad(torch.ones(3), pad_width=[[5, 5]], mode="reflect", value=0)


@pytest.fixture
def imported_afresh(monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("optest_backends.torch", "optest.backend.torch"))]:
        monkeypatch.delitem(sys.modules, name)


@pytest.mark.usefixtures("imported_afresh")
@pytest.mark.parametrize("name", ["torch", "torch_compile"])
def test_without_torch_the_message_says_what_to_install(monkeypatch, name):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=re.escape("pip install 'optest[torch]'")):
        load_backend(name)


@pytest.mark.usefixtures("imported_afresh")
def test_the_device_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPTEST_DEVICE", "cuda:99")
    with pytest.raises(UsageError, match="cannot use the device 'cuda:99'"):
        load_backend("torch")


@pytest.mark.slow
def test_compiling_goes_on_past_the_recompile_limit():
    # A view needs no C++ kernel, which keeps this quick.
    kernel = through_inductor(lambda x: x[1:] if torch.compiler.is_compiling() else x)
    with torch._dynamo.config.patch(recompile_limit=1, accumulated_recompile_limit=1):
        assert [len(kernel(torch.ones(size))) for size in (2, 3, 4)] == [1, 2, 3]


def test_eager_results_never_stand_in_for_compiled_ones():
    with torch.compiler.set_stance("force_eager"), pytest.raises(NotCompiled, match="switched off"):
        through_inductor(torch.neg)(torch.ones(2))
    with pytest.raises(NotCompiled, match="graph_break"):
        through_inductor(lambda x: torch._dynamo.graph_break() or -x)(torch.ones(2))


@pytest.mark.slow
def test_refusals_come_out_of_the_compiler_as_they_were_raised():
    with pytest.raises(optest.Unsupported, match="without a bound"):
        find_kernel(compiled, "clip", "float32")(torch.ones(2), min=None, max=None)
    with pytest.raises(IndexError):
        find_kernel(compiled, "argsort", "float32")(torch.ones(2), axis=3, descending=False)


def test_a_failed_build_is_reported_in_the_compilers_words(monkeypatch):
    from torch._inductor.exc import CppCompileError, InductorError

    def build(x):
        output = "In function 'kernel':\nkernel.cpp:24:1: error: unrecognizable insn:\n   24 | }"
        raise InductorError(CppCompileError(["g++", *["-DFLAG"] * 200], output), None)

    monkeypatch.setattr(torch, "compile", lambda *_, **__: build)
    with pytest.raises(NotCompiled) as raised:
        through_inductor(torch.signbit)(torch.ones(4))
    assert str(raised.value) == "InductorError: the C++ compiler failed\nkernel.cpp:24:1: error: unrecognizable insn:"
