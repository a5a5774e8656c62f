"""Scripts for kernels that write in place or give a narrow dtype."""

import shutil
from pathlib import Path

import pytest

from tests.repro.test_repro import assert_script_follows_the_bug, repro

SPECS = {
    "duplicate": "inputs: [x]\nreference: x.copy()",
    "residual": "inputs: {x: {shape: [n]}, total: {shape: [n]}}\nupdates: [total]\n"
    "reference: |\n  total += x\n  return 2 * total",
    "to_float8": "inputs: [x]\noutputs: {y: {dtype: float8_e5m2}}\nreference: np.clip(x, -57344, 57344)\n"
    "cases: {ordinary_and_large: {inputs: {x: [1, 1e6]}}}",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arrays", "op", "case", "complaint"),
    [
        ("numpy", "duplicate", "ordinary", "shares memory"),
        ("numpy", "negative", "ordinary", "memory around"),
        ("torch", "negative", "ordinary", "memory around"),
        ("numpy", "square", "transposed", "got nan"),
        ("numpy", "abs", "ordinary", "got nan"),
        ("numpy", "residual", "ordinary", "total"),
        ("numpy", "to_float8", "ordinary_and_large", "got inf"),
    ],
)
def test_the_script_follows_the_bug(tmp_path, monkeypatch, arrays, op, case, complaint):
    pytest.importorskip(arrays)
    (tmp_path / "specs").mkdir()
    for name, text in SPECS.items():
        (tmp_path / "specs" / f"{name}.yaml").write_text(f"op: {name}\n{text}\n")
    shutil.copy(Path(__file__).with_name("in_place_bugs.py"), tmp_path / "kernels.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARRAYS", arrays)
    result = repro(f"mine/{op}/float32/output/{case}", "--backend", "kernels.py", "--script", "bug.py")
    assert result.exit_code == 1, result.output
    assert_script_follows_the_bug(complaint)
