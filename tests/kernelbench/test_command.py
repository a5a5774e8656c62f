"""`optest check`, on problems of our own in KernelBench's format."""

import json
import sys
from textwrap import dedent, indent

import pytest
from click.testing import CliRunner

from optest.cli import main

pytestmark = pytest.mark.slow

PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.norm = torch.nn.LayerNorm(features)

    def forward(self, x):
        return self.norm(x.relu())

batch_size = 4
features = 24
shape = (batch_size, features)

def get_inputs():
    return [torch.rand(*shape)]

def get_init_inputs():
    return [features]
"""
RIGHT = """
x = x.clamp(min=0).double()
x = (x - x.mean(1, keepdim=True)) / (x.var(1, False, True) + 1e-5).sqrt()
return x.float() * self.norm.weight + self.norm.bias
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])

    def run(forward, *options, problem=PROBLEM, more=""):
        body = indent(dedent(forward).strip(), " " * 8)
        (tmp_path / "problem.py").write_text(problem)
        (tmp_path / "solution.py").write_text(f"class ModelNew(Model):\n    def forward(self, x):\n{body}\n{more}")
        return CliRunner().invoke(main, ["check", "problem.py", "solution.py", "--effort", "quick", *options])

    return run


def record():
    with open("reports/results.json") as file:
        return json.load(file)["results"][0]


def test_a_right_solution_passes_in_a_process_of_its_own(check):
    run = check(RIGHT, "--size", "batch_size=3, features=40", more="import sys; sys.imported_the_solution = True")
    assert (run.exit_code, record()["status"], record()["most_elements"]) == (0, "passed", 120), run.output
    assert not hasattr(sys, "imported_the_solution")
    assert "own ops" not in run.output


def test_one_that_calls_the_references_ops_is_noted(check):
    run = check("return super().forward(x)")
    assert run.exit_code == 0
    assert "own ops" in run.output


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        pytest.param("return self.norm(x)", "value", id="only-positive-inputs"),
        pytest.param("return torch.layer_norm(x.relu(), x.shape[1:])", "value", id="only-fresh-parameters"),
        pytest.param("return KEPT.setdefault(x.data_ptr(), super().forward(x)).clone()", "value", id="keeps-an-answer"),
        pytest.param("return self.norm(x.relu_())", "input_modified", id="changes-its-input"),
        pytest.param("super().forward(x)\nreturn torch.empty_like(x)", "nan", id="returns-stale-memory"),
        pytest.param(
            "return KEPT.setdefault(0, x.clone()).copy_(super().forward(x))", "result_overwritten", id="one-buffer"
        ),
        pytest.param("raise KeyError('mine')", "exception", id="raises"),
        pytest.param("import os; os.abort()", "crash", id="dies"),
    ],
)
def test_a_wrong_solution_fails(check, forward, reason):
    run = check(forward, more="KEPT = {}")
    assert run.exit_code == 1, run.output
    assert reason in {failure["reason"] for failure in record()["failures"]}
    assert "optest repro" not in run.output


def test_sizes_vary_only_on_request(check):
    one_shape = "return super().forward(x) * (len(x) == 4)"
    assert check(one_shape).exit_code == 0
    assert check(one_shape, "--any-shape").exit_code == 1


def test_inputs_keep_the_structure_that_the_problem_gives_them(check):
    triangular = PROBLEM.replace("torch.rand(*shape)", "torch.rand(*shape).triu()")
    assert check("return super().forward(x.triu())", problem=triangular).exit_code == 0


def test_a_problem_that_is_too_large_is_refused_with_sizes_that_fit(check):
    huge = PROBLEM.replace("batch_size = 4", "batch_size = 2**40")
    run = check(RIGHT, "--max-elements", "1000", problem=huge)
    assert (run.exit_code, run.output.count("\n")) == (2, 1)
    assert check(RIGHT, "--max-elements", "1000", *run.output.split()[-2:], problem=huge).exit_code == 0


def test_the_sizes_that_fit_keep_their_proportions(check):
    huge = PROBLEM.replace("batch_size = 4", "batch_size = 2**20").replace("features = 24", "features = 2**18")
    assert check(RIGHT, "--max-elements", "50000", problem=huge).output.endswith("batch_size=256,features=64\n")


@pytest.mark.parametrize(
    ("options", "more", "cause"),
    [
        (["--size", "batchsize=2"], "", "Did you mean 'batch_size'"),
        (["--size", "4"], "", "--size takes NAME=N"),
        ([], "def (", "solution.py:6: This is not Python"),
        ([], "del ModelNew", "solution.py does not define ModelNew"),
        ([], "import missing_module", "raises at solution.py:6: ModuleNotFoundError"),
        (
            [],
            "ModelNew = torch.nn.RMSNorm",
            "only the reference has norm.weight, norm.bias; only the kernel has weight",
        ),
    ],
)
def test_bad_input_gets_one_line(check, options, more, cause):
    run = check(RIGHT, *options, more=more)
    assert (run.exit_code, run.output.count("\n")) == (2, 1)
    assert cause in run.output
