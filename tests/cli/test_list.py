from pathlib import Path

import pytest
from click.testing import CliRunner

from optest.backend import discovery
from optest.cli import main
from tests.spec.support import write

SPEC = """
op: a|b
summary: <b>x</b> * [y](z), as `a * b`.
inputs: {xs: {list: true}, r: {ragged: true, dtype: int8, optional: true}}
attrs: {q: required, mode: up}
outputs: [low, high]
reference: xs[0], xs[0]
dtypes: [int32, half]
grad: xs
cases:
  a: {sweep: {q: [1, [0.5], null]}}
  bad: {inputs: {xs: [{shape: [2]}, [1, 2]]}, attrs: {q: text}, raises: TypeError}
"""
SIGNATURE = "a|b(*xs[], r?: ragged int8; q: int | list[float] | None, mode: str = 'up') -> low, high"
BACKEND = """
from optest import Backend
backend = Backend("mine")
backend.kernel("a|b", dtypes="int32")(print)
backend.kernel("sqrt", dtypes="int32")(print)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, ["list", *arguments])


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines() if line.startswith("  ")]


def test_signatures_dtypes_and_backends(tmp_path):
    write(tmp_path / "specs/a.yaml", SPEC)
    write(tmp_path / "mine.py", BACKEND)
    result = run("a|b", "sqrt", "--backend", "mine.py", "--backend", "numpy")
    assert result.exit_code == 0
    assert rows(result) == [
        f"{SIGNATURE} float16, int32 mine",
        "raises TypeError for bad: xs[0] of shape (2,), xs[1]=[1, 2], q='text'",
        "sqrt(*x) floats numpy",
    ]


def test_no_backend_is_loaded_unless_it_is_named(monkeypatch):
    assert run("sqrt", "--backend", "absent").exit_code == 2
    monkeypatch.delattr(discovery, "load_backend")
    result = run()
    assert result.exit_code == 0
    assert "stack(*xs[]; axis: int = 0) floats, int32, int64, bool raises ValueError: " in "\n".join(rows(result))


def test_a_bad_spec_leaves_the_others_listed(tmp_path):
    write(tmp_path / "bad.yaml", "")
    result = run("bad.yaml", "sqrt", "--backend", "numpy")
    assert (result.exit_code, len(rows(result))) == (2, 1)
    assert "bad.yaml:1: The file is empty." in result.stderr


def test_markdown_keeps_a_specs_words_as_text(tmp_path):
    result = run(str(write(tmp_path / "a.yaml", SPEC)), "--markdown")
    signature = SIGNATURE.replace("|", "\\|")
    assert rf"| `{signature}` | float16, int32 | \<b>x\</b> \* [y\](z), as `a * b`. | TypeError: bad |" in result.stdout


def test_the_table_in_the_docs_is_current():
    page = Path(__file__).parents[2] / "docs/ops.md"
    assert run("--markdown").stdout == page.read_text(encoding="utf-8"), "Run: optest list --markdown > docs/ops.md"
