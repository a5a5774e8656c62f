"""A short run pays only for what it uses."""

import os
import subprocess
import sys


def test_a_run_imports_no_library_that_it_does_not_need(tmp_path):
    command = [sys.executable, "-m", "optest", "run", "clip", "--effort", "quick", "--dtype", "float32"]
    variables = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    ran = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "optest_backends.numpy.base" in imported, "the worker's imports are listed too"
    packages = {module.partition(".")[0] for module in imported}
    assert packages.isdisjoint({"execnet", "jax", "numba", "packaging", "pytest", "scipy", "torch", "unittest"})
