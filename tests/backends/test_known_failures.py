"""The frameworks' known failures must be narrow: a new bug in the same op still shows.

The wrong kernels are the audit's, so no framework needs to be installed.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import optest
import optest_backends
from optest.audit.hunt import _QUICK, _kernel
from optest.audit.mutants import mutants
from optest.audit.subject import Subject, TooExpensive
from optest.cases.evaluation import quietly
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.harness.suite import Suite
from optest.known import files as known_files
from optest.known.matching import KnownCover
from optest.spec import catalogue

BACKENDS = ("torch", "torch_compile", "jax", "onnxruntime", "paddle", "paddle_static")
FILES = sorted(Path(optest_backends.__file__).parent.glob("*/known.yaml"))
ENTRIES = [entry for file in FILES for entry in known_files.read(file) if entry.run]
OPS = [op for op in catalogue.bundled() if any(entry.matches(name, op) for entry in ENTRIES for name in BACKENDS)]
SAME_AS_KNOWN = {
    ("hardsigmoid", "paddle"): "in lower precision",
    ("selu", "paddle"): "in lower precision",
    ("avg_pool2d", "paddle"): "in lower precision",
    ("relu", "paddle"): "turns NaN",
    ("sign", "torch"): "turns NaN",
    ("sign", "onnxruntime"): "turns NaN",
    ("sigmoid", "onnxruntime"): "clamps its inputs",
    ("trunc", "paddle"): "through float64",
    **{(op, "paddle"): "wrong dtype" for op in ("median", "one_hot", "vecdot")},
    **{(op, "jax"): "wrong dtype" for op in ("searchsorted", "topk")},
}
"""Wrong kernels that have the very bug which the framework has."""
FIRST_CASES = 3
"""A wrong kernel that is right on these is not followed further."""


def covers_of(entries, *check):
    keys = [(name, *check) for name in BACKENDS]
    return {key[0]: KnownCover(entries, "/".join(key)) for key in keys if any(entry.matches(*key) for entry in entries)}


def hidden(spec, dtype, check, entries):
    """The wrong kernels that fail, but only where a backend's entries cover them, each with that backend."""
    covers = covers_of(entries, spec.op, dtype, check)
    suite = Suite(spec, dtype, check, Settings())
    unseen = {mutant: set(covers) for mutant in mutants(spec, dtype, check)}
    failed = set()
    for number, recipe in enumerate(suite.plan.corners()):
        hunted = [mutant for mutant in unseen if unseen[mutant] and (number < FIRST_CASES or mutant in failed)]
        trial = suite.trial(recipe) if hunted else None
        if trial is None or (check == "grad" and not trial.gradient.differentiable):
            continue
        subject = Subject(trial, _QUICK)
        try:
            for mutant in hunted:
                with quietly():
                    kernel = _kernel(mutant, subject)
                    found = kernel and subject.is_fair and subject.mismatch(kernel)
                if found:
                    failed.add(mutant)
                    judged = {name: covers[name].judge(recipe.name, trial.case, found) for name in unseen[mutant]}
                    unseen[mutant] = {name for name, (_, known) in judged.items() if known}
        except TooExpensive:
            continue
    return {(name, mutant.name) for mutant in failed for name in unseen[mutant]}


@pytest.mark.parametrize("op", OPS)
@pytest.mark.slow
def test_a_new_bug_shows_beside_the_known_ones(op):
    spec = catalogue.find(op)
    for check in ("output", "grad"):
        dtypes = [dtype for dtype in spec.dtypes if check in spec.checks(dtype)]
        named = [dtype for dtype in dtypes if covers_of(ENTRIES, op, dtype, check)]
        for dtype in named if os.environ.get("ALL_DTYPES") else sorted(named, key="float32".__ne__)[:1]:
            for backend, mutant in hidden(spec, dtype, check, ENTRIES):
                same = SAME_AS_KNOWN.get((op, backend.split("_")[0]))
                assert same and same in mutant, f"{backend}/{op}/{dtype}/{check} hides a kernel that {mutant}"


def test_a_blanket_entry_is_noticed(tmp_path):
    file = tmp_path / "known.yaml"
    file.write_text("- {cases: jax/tril, kind: bug, fails_with: [value, nan, inf], reason: Anything.}")
    covered = hidden(catalogue.find("tril"), "float32", "output", known_files.read(file))
    assert ("jax", "ignores the attr k") in covered


@pytest.mark.parametrize(("reason", "wrong"), [("nan", np.nan), ("inf", np.inf)])
def test_the_gelu_bug_of_avx_512_is_found_and_covered(reason, wrong):
    """Other CPUs do not have it, so this kernel stands in: NaN at inf, or inf past half the largest float."""
    backend = optest.Backend("torch")

    @backend.kernel("gelu")
    def gelu(x):
        spoilt = np.isposinf(x) if reason == "nan" else x > np.finfo(x.dtype).max / 2
        return np.where(spoilt, wrong, x * special.ndtr(x.astype(np.float64))).astype(x.dtype)

    cover = KnownCover(ENTRIES, "torch/gelu/float32/output")
    failures = run_check(catalogue.find("gelu"), backend, "float32", "output", Settings(), cover=cover).failures
    assert {(failure.reason, "AVX-512" in failure.known) for failure in failures} == {(reason, True)}


def test_an_entry_for_an_exception_says_which():
    for entry in ENTRIES:
        assert "exception" not in entry.fails_with or entry.message, entry.place
        assert "wrong_error" not in entry.fails_with or entry.raises, entry.place


def test_a_convention_outlives_its_release():
    assert [entry.place for entry in ENTRIES if entry.kind == "convention" and entry.versions] == []


@pytest.mark.parametrize(("tensor", "covered"), [("y", True), ("x", False)])
def test_where_sees_the_tensor_of_a_statistic(tmp_path, tensor, covered):
    file = tmp_path / "known.yaml"
    file.write_text(f"- {{cases: mine, where: tensor == '{tensor}', kind: bug, fails_with: bias, reason: Too large.}}")
    backend = optest.Backend("mine")
    backend.kernel("multiply")(lambda x, y: x * y)
    backend.grad("multiply")(
        lambda dout, x, y: (dout * y, (1.01 * dout.astype(float) * x.astype(float)).astype(x.dtype))
    )
    cover = KnownCover(known_files.read(file), "mine/multiply/bfloat16/grad")
    record = run_check(
        catalogue.find("multiply"), backend, "bfloat16", "grad", Settings(), only="*calibrating", cover=cover
    )
    assert {(failure.reason, bool(failure.known)) for failure in record.failures} == {("bias", covered)}
