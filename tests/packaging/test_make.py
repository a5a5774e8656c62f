"""The README's two commands, with stand-ins for pip and the programs that they start."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

PYTHON = """#!/bin/sh
case "$*" in
  *install*cuda*) test -e has-a-wheel && touch installed ;;
  *find_spec*) test -e installed && echo yes ;;
esac
"""


def make(folder, target, has_a_wheel):
    shutil.copy(Path(__file__).parents[2] / "Makefile", folder)
    for name in ("pyproject.toml", *["has-a-wheel"] * has_a_wheel):
        (folder / name).touch()
    (folder / ".venv/bin").mkdir(parents=True)
    for name, text in {"python": PYTHON, "optest": '#!/bin/sh\necho "$@"', "pytest": "#!/bin/sh"}.items():
        (folder / ".venv/bin" / name).write_text(text)
        (folder / ".venv/bin" / name).chmod(0o755)
    return subprocess.run(["make", "-s", target], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("target", ["report", "test"])
def test_where_numba_cuda_has_no_wheel_it_runs_on_numpy_and_says_so(tmp_path, target):
    output = make(tmp_path, target, has_a_wheel=False)
    assert "ran on numpy alone" in output
    assert "--backend numba_cuda" not in output


def test_elsewhere_the_report_has_both_backends(tmp_path):
    output = make(tmp_path, "report", has_a_wheel=True)
    assert "--backend numpy --backend numba_cuda" in output
    assert "alone" not in output
