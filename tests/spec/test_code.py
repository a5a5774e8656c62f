import math
import subprocess
import sys
import traceback
from textwrap import indent

import pytest

from tests.spec.support import load, refusal, write


def with_block(code):
    """The code starts on line 5."""
    return f"op: f\ninputs: [x]\nattrs: {{k: 2}}\nreference: |\n{indent(code, '  ')}\n"


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("x * k", 6),
        ("x = x + 1\nreturn x", 4),
        ("y = x + 1\ny * k", 8),
        ("return sum(i * k for i in range(x))", 6),
        ("return (lambda a: a + k)(x)", 5),
        ("def twice(a):\n    return a * k\nreturn twice(x)", 6),
        ("import math\nfrom operator import neg\nreturn neg(math.factorial(x))", -6),
        ("class Box:\n    a = k\n    b = a + 1\nreturn Box.b", 3),
        ("if x > 2:\n    return 1\nelse:\n    return 0", 1),
        ("try:\n    1 / 0\nexcept ZeroDivisionError as error:\n    return len(error.args)", 1),
        ("return (y := x) + y", 6),
        ("y = (x\n- 1)\nreturn y", 2),
        ("dtype", "float32"),
        ("Ragged(x, [[1]]).lod", [[1]]),
        ("special.gamma(x) + np.sqrt(4)", 4),
    ],
)
def test_expressions_and_blocks(tmp_path, code, result):
    function = load(tmp_path, with_block(code)).reference.function
    assert function({"x": 3, "k": 2, "dtype": "float32", "unused": 0}) == result


@pytest.mark.parametrize(("text", "result"), [("1e-5", 1e-5), ("[x, -x]", [3, -3]), ("(x, 1)", (3, 1)), ("True", True)])
def test_code_that_looks_like_data(tmp_path, text, result):
    assert load(tmp_path, f"op: f\ninputs: x\nreference: {text}").reference.function({"x": 3}) == result


def test_names_shadow_the_provided_ones(tmp_path):
    spec = load(tmp_path, "op: f\ninputs: [min]\nattrs: {dtype: 1, special: 2}\nreference: max(min, dtype + special)")
    assert spec.reference.function({"min": 2, "dtype": 1, "special": 2}) == 3


def test_names_in_any_script(tmp_path):
    micro = "\N{MICRO SIGN}"
    spec = load(tmp_path, f"op: 和\ninputs: [вход]\nattrs: {{{micro}: 1}}\nreference: вход - {micro}")
    assert spec.reference.function({"вход": 5, micro: 1}) == 4


@pytest.mark.parametrize(
    ("code", "line", "cause"),
    [
        ("y = x\nreturn y * kk", 6, "Unknown name 'kk' in the code. Did you mean 'k'?"),
        ("return X", 5, "Did you mean 'x'?"),
        ("return paddle.relu(x)", 5, "It sees: x, k, dtype, np, special, Ragged."),
        ("y = [i for i in x]\nreturn i", 6, "Unknown name 'i'"),
        ("def g():\n    return missing\nreturn g()", 6, "Unknown name 'missing'"),
        ("return expected", 5, "Unknown name 'expected'"),
        ("y = x\nreturn y +* 2", 6, "Bad Python"),
        ("y = x\nfrom math import *\nreturn y", 6, "Bad Python"),
        ("y = x * k\n+ 1\nreturn y", 6, "does not continue"),
        ("x * k\n- 1", 6, "does not continue"),
        ("y = x", 4, "no result"),
        ("def g(x):\n    return x", 4, "no result"),
        ("yield x", 4, "no result"),
        ("return " + "-" * 100_000 + "x", 4, "cannot compile"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_found_on_loading(tmp_path, code, line, cause):
    error = refusal(tmp_path, with_block(code))
    assert cause in error.cause
    assert error.line == line


def test_a_domain_sees_only_earlier_inputs(tmp_path):
    error = refusal(tmp_path, "op: f\ninputs:\n  x: {domain: [0, max]}\n  max: {}\nreference: x")
    assert (error.line, error.cause.startswith("'max' is not drawn yet")) == (3, True)


def test_a_traceback_points_into_the_spec(tmp_path):
    spec = load(tmp_path, with_block("y = x\nreturn y / 0"))
    with pytest.raises(ZeroDivisionError) as caught:
        spec.reference.function({"x": 1})
    frame = traceback.extract_tb(caught.tb)[-1]
    assert (frame.filename, frame.lineno, frame.line) == (str(spec.path), 6, "return y / 0")


def test_scipy_waits_for_its_first_use(tmp_path):
    path = write(tmp_path / "f.yaml", with_block("special.erf(x)"))
    script = (
        "import sys; from optest.spec.loader import load_spec; spec = load_spec(sys.argv[1]);"
        "print('scipy' in sys.modules, spec.reference.function({'x': 1.0}))"
    )
    loaded, value = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert (loaded, float(value)) == ("False", pytest.approx(math.erf(1)))


FROM_FILE = "op: f\ninputs: [x, y]\nattrs: {k: 2}\nreference: my refs.py:answer\n"


def test_a_function_beside_the_spec_is_called_as_a_kernel_is(tmp_path):
    for sign in "+-":
        write(tmp_path / "my refs.py", f"def answer(a, b, /, *, k):\n    return (a {sign} b) * k\n")
        function = load(tmp_path, FROM_FILE).reference.function
        assert function({"y": 1, "x": 5, "k": 10, "dtype": "float32"}) == {"+": 60, "-": 40}[sign]


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (None, "cannot be read"),
        ("def answers(x, y, k): ...", "Did you mean 'answers'?"),
        ("def answer(x, y): ...", "cannot be called as answer(x, y, k=...)"),
        ("a = 1\nraise SystemExit('no')", "my refs.py:2 failed: SystemExit: no"),
        ("def answer(:", "SyntaxError"),
    ],
)
def test_faults_in_a_file_of_code(tmp_path, module, cause):
    if module:
        write(tmp_path / "my refs.py", module)
    error = refusal(tmp_path, FROM_FILE)
    assert cause in error.cause
    assert error.line == 4
