"""examples/torch_kernel, run as its README says."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import optest
from optest.backend.discovery import load_backend
from optest.report.files import read

pytest.importorskip("torch")

EXAMPLE = Path(__file__).parents[1] / "examples/torch_kernel"


@pytest.mark.slow
def test_the_readme_command_passes_every_check(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example")
    [command] = re.findall(r"^    (optest run .*)", (folder / "README.md").read_text(), re.MULTILINE)
    done = subprocess.run([sys.executable, "-m", *command.split()], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    records = read(folder / "reports/results.json").results
    verdicts = Counter((record.check, record.status) for record in records)
    assert verdicts == {("output", "passed"): 4, ("grad", "passed"): 4}


@pytest.mark.slow
def test_a_slip_in_its_backward_fails_the_gradient_alone(tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text((EXAMPLE / "kernel.py").read_text().replace("2 * ctx.alpha", "ctx.alpha"))
    outcome = optest.run(str(EXAMPLE / "snake.yaml"), load_backend(str(wrong)), dtypes="float32")
    assert {record.check: record.status for record in outcome.records} == {"output": "passed", "grad": "failed"}
