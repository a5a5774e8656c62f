import pytest
from click.testing import CliRunner

from optest.cli import main
from tests.spec.support import HEAD, write


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, ["lint", *arguments])


def test_sound_specs():
    result = run("clip", "maximum")
    assert (result.exit_code, result.output) == (0, "2 specs in order, 0 errors.\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "grads: x", "bad.yaml:4: Unknown key 'grads'"),
        ("op: f\ninputs: x\nreference: x.reshape(5)\ncases:\n  a: {inputs: {x: [1, 2]}}", "cannot reshape"),
        (HEAD + "cases:\n  a: {inputs: {x: [1, 2]}, expect: [1, 3]}", "bad.yaml:5: "),
        ("op: f\ninputs: x\nreference: np.expp(x)", "bad.yaml:3: "),
    ],
)
def test_a_fault_has_its_place_and_the_other_specs_are_still_checked(tmp_path, text, cause):
    write(tmp_path / "bad.yaml", text)
    result = run("bad.yaml", "clip")
    assert (result.exit_code, result.stdout) == (2, "1 spec in order, 1 error.\n")
    assert result.stderr.startswith("error: bad.yaml:")
    assert cause in result.stderr


def test_the_limit_on_elements_follows_the_option(tmp_path):
    write(tmp_path / "f.yaml", HEAD + "cases: {a: {inputs: {x: {shape: [1000]}}}}")
    assert [run("f.yaml", "--max-elements", limit).exit_code for limit in ("999", "1e3")] == [2, 0]
