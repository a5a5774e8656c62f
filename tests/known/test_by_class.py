"""Entries that name a class, waivers, drafts for crashes, and saved runs that are judged again."""

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

import optest
from optest.cli import main
from optest.errors import SpecError
from optest.known import drafts
from optest.known import files as known_files
from optest.known.entries import Entry
from optest.report import files
from optest.results import Fault

SPEC = """\
op: {op}
inputs: [x]
reference: 2 * x
dtypes: [float32, float64]
skip_generated: {{"*": declared cases are enough}}
cases:
  plain: {{inputs: {{x: {{shape: [5]}}}}}}
  with_nan: {{inputs: {{x: [1, nan, 2]}}}}
  nothing: {{inputs: {{x: {{shape: [0]}}}}}}
"""
NAN = "- {cases: mine, kind: bug, needs: nonfinite, fails_with: nan, reason: It drops NaN.%s}"


def right(x):
    return 2 * x


def drops_nan(x):
    return 2 * np.nan_to_num(x)


def pedantic(x):
    return drops_nan(x) + 0 // x.size


@pytest.fixture
def run(project):
    def run(text, **kernels):
        backend = optest.Backend("mine")
        for op, kernel in kernels.items():
            project.write(f"specs/{op}.yaml", SPEC.format(op=op))
            backend.kernel(op)(kernel)
        project.write("known.yaml", text)
        return optest.run(list(kernels), backend, known="known.yaml", report="reports")

    return run


@pytest.fixture
def judge(project):
    def judge(text):
        project.write("known.yaml", text)
        result = CliRunner().invoke(main, ["report", "reports", "--known", "known.yaml"])
        return result.exit_code, result.output

    return judge


@pytest.mark.parametrize("text", ["waive: [nonfinite, empty]", "waive: {nonfinite: Fast math., empty: }"])
def test_a_waiver_holds_for_all_ops_and_the_claim_that_remains_is_stated(run, text):
    outcome = run(text, a=pedantic, b=drops_nan)
    assert outcome.ok and not outcome.results.warnings
    assert "conforms on finite, non-empty inputs" in repr(outcome)


def test_a_waiver_does_not_cover_an_ordinary_fault_in_a_case_of_its_class(run):
    outcome = run("waive: nonfinite", a=lambda x: 1.5 * drops_nan(x))
    assert [each.id for each in outcome.failures if "float32" in each.id] == [
        f"mine/a/float32/output/{case}" for case in ("plain", "with_nan")
    ]
    assert {each.needs for each in outcome.failures} == {"ordinary"}


def test_an_entry_with_a_class_is_stale_for_an_op_that_fails_in_no_dtype(run):
    outcome = run(NAN % "", a=lambda x: drops_nan(x) if x.dtype == np.float64 else right(x), b=right)
    assert [(each.id, each.stale) for each in outcome.failures] == [("mine/b/float32/output", "known.yaml:1")]
    assert run(NAN % ", intermittent: true", b=right).ok


def test_a_saved_run_is_judged_by_the_file_as_it_is_today(run, judge):
    run("", a=pedantic)
    assert judge(NAN % "")[0] == 1
    status, output = judge("waive: [nonfinite, empty]")
    assert status == 0 and "conforms on finite, non-empty inputs" in output
    assert {record.status for record in files.read("reports").results} == {"known"}
    status, output = judge("waive: [nonfinite]")
    assert status == 1 and "ZeroDivisionError" in output
    named = "\n- {cases: mine/a/*/*/nothing, kind: bug, fails_with: exception, raises: %s, reason: It divides.}"
    assert judge(NAN % "" + named % "ValueError")[0] == 1
    assert judge(NAN % "" + named % "ZeroDivisionError")[0] == 0


def test_a_saved_run_says_that_it_cannot_apply_a_where(run, judge):
    run("", a=drops_nan)
    status, output = judge(NAN % ", where: np.isnan(x)")
    assert status == 1 and "known.yaml:1: A saved run has no inputs for `where`" in output


def test_a_stale_entry_stays_stale_in_a_saved_run_until_it_is_removed(run, judge):
    assert not run(NAN % "", a=right)
    assert (judge(NAN % "")[0], judge("")[0]) == (1, 0)


def test_a_draft_leaves_out_what_is_known_and_is_tied_to_its_exception(run):
    def raising(error):
        def kernel(x):
            if not x.size:
                raise error(f"bad shape {x.shape} for {x.dtype}")
            return drops_nan(x)

        return kernel

    run(NAN % "", a=raising(ValueError))
    draft = CliRunner().invoke(main, ["known"]).stdout.replace("TODO", "It needs a grid.")
    assert draft.count("cases:") == 1 and 'message: "bad shape * for"' in draft
    both = f"{draft}  {NAN % ''}"
    assert run(both, a=raising(ValueError)).ok
    assert [each.needs for each in run(both, a=raising(MemoryError)).failures] == ["empty"] * 2


def test_a_draft_for_a_small_error_at_rare_values_holds_on_other_seeds(project):
    def outcome(error, **options):
        backend = optest.Backend("mine")
        backend.kernel("abs")(lambda x: np.abs(x) + np.float32(error) * (np.abs(x + 2) < 0.02))
        return optest.run("abs", backend, dtypes="float32", effort="quick", **options)

    assert not outcome(1e-5, report="reports")
    known = project.write("known.yaml", CliRunner().invoke(main, ["known"]).stdout.replace("TODO", "A bad table."))
    assert "needs: ordinary, size" in known.read_text()
    assert outcome(1e-5, known=known, seed=1)
    assert not outcome(0.1, known=known)


@pytest.mark.parametrize("factor", [0, 1.5])
def test_a_draft_for_a_gross_factor_fails_on_a_larger_one(project, factor):
    def outcome(factor, **options):
        backend = optest.Backend("mine")
        backend.kernel("tanh")(lambda x: np.float32(factor) * np.tanh(x))
        return optest.run("tanh", backend, dtypes="float32", effort="quick", **options)

    assert not outcome(factor, report="reports")
    known = project.write("known.yaml", CliRunner().invoke(main, ["known"]).stdout.replace("TODO", "A bad scale."))
    assert outcome(factor, known=known, seed=1)
    assert not outcome(10, known=known)


@pytest.mark.parametrize(("ceiling", "covered"), [(0.2, True), (0.01, False)])
def test_only_a_gross_fault_of_size_covers_what_it_does_to_an_infinity(ceiling, covered):
    entry = Entry("known.yaml:1", ("mine",), "bug", "", ("value",), needs=("size",), max_deviation=ceiling)
    assert (not entry.objection(Fault("nonfinite", ["inf"], "", deviation=1, needs_size=True), "inf")) == covered
    assert "over the max_deviation" in entry.objection(Fault("size", ["value"], "", deviation=1), "value")


def test_an_op_that_seldom_fails_does_not_keep_the_others_from_going_stale(run):
    run("", a=lambda x: drops_nan(x) if x.dtype == np.float64 else right(x), b=drops_nan)
    results = files.read("reports")
    for record in (each for each in results.results if each.op == "b"):
        record.failures *= 2
    entries = yaml.safe_load(drafts.draft(results))["failures"]
    assert [(each["cases"].split("/")[1], "intermittent" in each) for each in entries] == [("b", False), ("a", True)]


@pytest.mark.slow
@pytest.mark.parametrize(("condition", "needs"), [("True", "ordinary"), ("np.isnan(x).any()", "nonfinite")])
def test_one_draft_covers_a_crash(project, condition, needs):
    project.backend(extra=f"backend.kernel('abs')(lambda x: segfault() if {condition} else np.abs(x))")
    arguments = ["abs", "-b", "mine.py", "--dtype", "float32", "--check", "output"]
    assert project.run(*arguments).statuses == {"mine/abs/float32/output": "crashed"}
    draft = CliRunner().invoke(main, ["known"]).stdout
    assert draft.count("cases:") == 1 and f"needs: {needs}" in draft
    project.write("known.yaml", draft.replace("TODO", "It reads address 0."))
    assert project.run(*arguments, "--known", "known.yaml", "--seed", "1").status == 0


def test_a_no_break_space_is_named(project):
    with pytest.raises(SpecError, match=r"known.yaml:2: .*no-break space"):
        known_files.read(project.write("known.yaml", "- cases: mine\n\N{NO-BREAK SPACE} kind: bug"))
