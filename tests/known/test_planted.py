"""From a red run to a green one that stays honest: ten planted causes, a draft, other seeds and further bugs."""

import pytest
from click.testing import CliRunner

import optest
from optest.cli import main
from optest.report.causes import causes, ranking
from optest.results import CLASSES
from tests.known import planted

QUICK = {"effort": "quick", "backends": "tests.known.planted"}


def drafted(project):
    draft = CliRunner().invoke(main, ["known"]).stdout
    return project.write("known.yaml", draft.replace("TODO", "Planted."))


@pytest.mark.slow
def test_ten_causes_are_listed_drafted_and_hide_no_further_bug(project, monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    options = {**QUICK, "dtypes": "float16,float32"}
    first = optest.run(planted.OPS, report="reports", **options)
    listed = ranking(causes(first.results))
    assert len({op for cause in listed for op in cause.ops}) == 30
    assert 10 <= len(listed) <= 11, first
    for cause in listed:
        assert any(cause.needs == needs and {*cause.ops} <= {*ops} for needs, _, ops in planted.CAUSES.values()), first
    assert list(dict.fromkeys(cause.needs for cause in listed)) == list(CLASSES)

    options["known"] = drafted(project)
    assert CliRunner().invoke(main, ["report", "--known", "known.yaml"]).exit_code == 0
    for seed in range(6):
        outcome = optest.run(planted.OPS, seed=seed, **options)
        assert outcome, f"seed {seed}: {outcome}"
    for bug, (op, _) in planted.FURTHER.items():
        monkeypatch.setenv("FURTHER_BUG", bug)
        assert optest.run(op, **options).exit_status == 1, bug


@pytest.mark.parametrize("dtypes", ["float16", "float16,bfloat16,float32"])
def test_one_factor_is_one_cause_though_rounding_blurs_it(dtypes):
    outcome = optest.run(["tanh", "sigmoid"], planted.planted(), effort="quick", dtypes=dtypes, checks="output")
    assert [cause.title for cause in causes(outcome.results)] == ["sigmoid, tanh forward: values 1% too large"]


def test_a_draft_holds_on_another_seed_and_hides_no_further_bug(project):
    options = {"effort": "quick", "dtypes": "float32", "checks": "output"}
    ops = ["floor", "relu", "abs", "tanh", "erf"]
    first = optest.run(ops, planted.planted(), report="reports", **options)
    assert [(cause.needs, cause.ops) for cause in causes(first.results)] == [
        ("ordinary", ["erf", "tanh"]),
        ("layout", ["abs"]),
        ("nonfinite", ["relu"]),
        ("empty", ["floor"]),
    ]
    options["known"] = drafted(project)
    assert optest.run(ops, planted.planted(), seed=1, **options)
    for bug, (op, _) in planted.FURTHER.items():
        assert optest.run(op, planted.planted(bug), **options).exit_status == 1, bug
