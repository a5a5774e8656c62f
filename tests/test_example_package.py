"""examples/backend_package installs, is found by its entry point, and passes its own workflow's commands."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from optest.report.files import read

EXAMPLE = Path(__file__).parents[1] / "examples" / "backend_package"


@pytest.mark.slow
def test_the_installed_backend_passes_its_workflow(tmp_path):
    # pip builds in the source folder, so it gets a copy.
    project, site = shutil.copytree(EXAMPLE, tmp_path / "project"), tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, project]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.rmtree(project / "optest_scipy")

    jobs = yaml.safe_load((project / ".github/workflows/conformance.yml").read_bytes())["jobs"]
    commands = {step["name"]: step["run"] for job in jobs.values() for step in job["steps"] if "run" in step}

    def run_step(name, **variables):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        environment = {**os.environ, "PATH": path, "PYTHONPATH": str(site), **variables}
        done = subprocess.run(commands[name], shell=True, cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    shards = jobs["check"]["strategy"]["matrix"]["shard"]
    for shard in shards:
        run_step("Check", SHARD=str(shard), SHARDS=str(len(shards)))
    run_step("Merge", GITHUB_STEP_SUMMARY="summary.md")

    results = read(project / "reports" / "results.json")
    expected = {
        ("erf", "output"): "passed",
        ("erf", "grad"): "unsupported",
        ("sigmoid", "output"): "passed",
        ("sigmoid", "grad"): "passed",
        ("softmax", "output"): "known",
        ("softmax", "grad"): "unsupported",
        ("softmax", "error"): "passed",
    }
    for dtype in ("float32", "float64"):
        assert {(each.op, each.check): each.status for each in results.results if each.dtype == dtype} == expected
    assert results.warnings == []
    assert "scipy_special" in (project / "summary.md").read_text().replace("\\", "")
