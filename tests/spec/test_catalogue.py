import subprocess
import sys

import pytest

from optest.errors import SpecError
from optest.spec.catalogue import bundled, find, is_spec_file, select
from tests.spec.support import HEAD, write

OPENAPI = "openapi: 3.0.0\ninfo: {title: a}\npaths:\n  /a: {op: get, inputs: [], reference: b}\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spec_of(op):
    return f"op: {op}\ninputs: [x]\nreference: x\n"


def selected(*arguments):
    specs, errors = select(arguments)
    return {spec.op: spec.family for spec in specs}, [str(error) for error in errors]


def test_no_arguments_means_bundled_and_project_specs(tmp_path):
    write(tmp_path / "specs/mine.yml", spec_of("clip"))
    write(tmp_path / "specs/norms/new.yaml", spec_of("new"))
    write(tmp_path / "specs/api.yaml", OPENAPI)
    families = {op: path.parent.name for op, path in bundled().items()}
    assert selected() == (families | {"clip": "project", "new": "norms"}, [])


def test_ops_files_folders_and_families(tmp_path):
    write(tmp_path / "my specs/a.yaml", spec_of("a"))
    write(tmp_path / "my specs/.hidden/z.yaml", spec_of("z"))
    write(tmp_path / "b.txt", spec_of("b"))
    write(tmp_path / "specs/any name.yaml", spec_of("c"))
    (tmp_path / "clip").mkdir()
    found, errors = selected("my specs", "./my specs/a.yaml", "b.txt", "c", "clip", "clip")
    assert (list(found), errors) == (["a", "b", "c", "clip"], [])
    assert set(selected("linalg")[0]) == {op for op, path in bundled().items() if path.parent.name == "linalg"}


def test_a_named_file_replaces_the_bundled_spec_in_either_order(tmp_path):
    write(tmp_path / "mine.yaml", spec_of("clip"))
    assert selected("clip", "mine.yaml") == selected("mine.yaml", "clip") == ({"clip": "project"}, [])


def test_a_broken_spec_does_not_fall_back_to_the_bundled_one(tmp_path):
    write(tmp_path / "specs/mine.yaml", spec_of("clip") + "grads: x\n")
    assert selected("clip") == ({}, ["specs/mine.yaml:4: Unknown key 'grads'. Did you mean 'grad'?"])
    with pytest.raises(SpecError, match="grads"):
        find("clip")


def test_bad_arguments_leave_the_good_ones(tmp_path):
    (tmp_path / "bare").mkdir()
    write(tmp_path / "norm.yaml", HEAD)
    found, errors = selected("clipp", "nrom.yaml", "bare", "", "a" * 5000, "clip")
    assert (list(found), len(errors)) == (["clip"], 5)
    assert errors[:3] == [
        "Unknown op 'clipp'. Did you mean 'clip'?",
        "There is no file or folder nrom.yaml. Did you mean 'norm.yaml'?",
        "There is no spec in the folder bare.",
    ]


def test_a_folder_reports_empty_and_broken_files_but_not_those_of_other_tools(tmp_path):
    files = {"a": HEAD, "b": "", "c": "key: [1\n", "d": OPENAPI, "e": "a: !Ref b\n---\nc: 1\n", "f": "[]"}
    for name, text in files.items():
        write(tmp_path / f"ops/{name}.yaml", text)
    found, errors = selected("ops")
    assert (list(found), [error.split(": ")[0] for error in errors]) == (["f"], ["ops/b.yaml:1", "ops/c.yaml:1"])


def test_two_specs_for_one_op(tmp_path):
    write(tmp_path / "specs/a.yaml", HEAD)
    write(tmp_path / "specs/b.yml", "# again\n" + HEAD)
    message = "specs/b.yml:2: Two specs for the op 'f': this one and specs/a.yaml. Keep one."
    assert selected("specs")[1] == selected("f")[1] == [message]
    with pytest.raises(SpecError, match="Two specs"):
        find("f")


def test_find_prefers_the_project_and_follows_the_working_folder(tmp_path, monkeypatch):
    write(tmp_path / "other/specs/a.yaml", spec_of("clip"))
    assert (find("clip").path, find("absent")) == (bundled()["clip"], None)
    assert find("clip") is find("clip")
    monkeypatch.chdir(tmp_path / "other")
    assert find("clip").family == "project"


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        (HEAD, True),
        (HEAD.encode("utf-16"), True),
        ('{"reference": "x", "op": "f", "inputs": ["x"]}', True),
        ("op: f\nreference: x\n", True),
        ("op: f\ninput: [x]\nrefrence: x\n", True),
        ("opp: f\ninputs: [x]\nreference: x\n", True),
        (b"op: f\n\tinputs: [x]\nreference: x\n", True),
        (b"op: f\n\tinputs: [x]\n\treference: x\n", True),
        (f"cases: {{a: {{expect: {[0] * 6000}}}}}\n{HEAD}", True),
        ("", False),
        (OPENAPI, False),
        ("name: CI\non:\n  workflow_dispatch:\n    inputs: {a: b}\njobs: {}\n", False),
        ("name: action\ninputs: {a: {}}\noutputs: {}\nruns: {}\n", False),
        ("- op: abs\n  inputs: [x]\n  reference: x\n", False),
        ("- id: torch/clip/*\n  kind: bug\n  reason: a\n", False),
        ("op: replace\npath: /a\nvalue: 1\n", False),
        ("{{- if .Values.a }}\nkind: Pod\n", False),
        (b"\x00\xff\xfe", False),
        ("[" * 100_000, False),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_which_files_are_specs(tmp_path, text, claimed):
    assert is_spec_file(write(tmp_path / "a.yml", text)) is claimed


def test_asking_about_a_file_does_not_import_numpy(tmp_path):
    script = "import sys, optest.spec.catalogue as c; print(c.is_spec_file('a.yaml'), 'numpy' in sys.modules)"
    write(tmp_path / "a.yaml", HEAD)
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "False"]
