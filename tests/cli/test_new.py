import inspect
import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from optest import Unsupported
from optest.backend.discovery import load_backend
from optest.backend.registry import find_kernel
from optest.cli import main
from optest.spec.loader import load_spec
from tests.spec.support import write


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new(op):
    return CliRunner().invoke(main, ["new", "--", op])


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def test_the_starter_passes_with_the_command_that_is_printed():
    _, *arguments = shlex.split(new("my_op").stdout.splitlines()[-1])
    assert files() == ["my_op_kernel.py", "specs/my_op.yaml"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    records = json.loads(Path("reports/results.json").read_bytes())["results"]
    assert [record["status"] for record in records] == ["passed"] * 8


@pytest.mark.parametrize("op", ["no", "None", "1e-5", "aten::add.out", "a\"b' #$op \\n", "ядро", "..", "-x", "x" * 300])
def test_the_name_stays_text(op):
    assert new(op).exit_code == 0
    [spec], [kernel] = Path("specs").glob("*.yaml"), Path().glob("*.py")
    assert load_spec(spec).op == op
    assert find_kernel(load_backend(str(kernel)), op, "float32", backward=True)


@pytest.mark.parametrize("op", ["", "a/b", "a\nb", " a"])
def test_a_name_that_no_op_can_have(op):
    result = new(op)
    assert (result.exit_code, files()) == (2, [])
    assert "cannot name an op" in result.stderr


@pytest.mark.parametrize("existing", ["mine_kernel.py", "specs/mine.yaml", "specs"])
def test_nothing_is_overwritten_or_half_written(existing):
    write(Path(existing), "precious: true")
    assert (new("mine").exit_code, files(), Path(existing).read_text()) == (2, [existing], "precious: true")


def test_an_op_with_a_spec_gets_its_signature_and_no_false_pass():
    assert (new("layer_norm").exit_code, files()) == (0, ["layer_norm_kernel.py"])
    backend = load_backend("layer_norm_kernel.py")
    forward, backward = (find_kernel(backend, "layer_norm", "float32", backward=flag) for flag in (False, True))
    assert str(inspect.signature(forward)) == "(x, weight, bias, *, eps)"
    assert str(inspect.signature(backward)) == "(dout, x, weight, bias, *, eps)"
    with pytest.raises(Unsupported):
        forward(1, 2, 3, eps=4)


def test_an_op_with_no_gradient_gets_no_backward():
    assert new("floor").exit_code == 0
    assert find_kernel(load_backend("floor_kernel.py"), "floor", "float32", backward=True) is None
