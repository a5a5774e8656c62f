from textwrap import dedent

import pytest
from click.testing import CliRunner

from optest.audit.hunt import audit, telling_dtypes
from optest.cli import main
from optest.harness.settings import Settings
from optest.spec import catalogue
from tests.harness.support import spec_from

EXP = "op: mine\ninputs: [x]\nreference: np.exp(x)\n"
ONE_CASE = "cases: {small: {inputs: {x: {shape: [2, 3], uniform: [0, 1]}}}}\n"


def survivors(folder, text, dtypes=("float32",)):
    result = audit(spec_from(folder, text), dtypes, Settings())
    assert not result.errors
    return {each.mutant: each.advice for each in result.survivors}


@pytest.mark.parametrize("op", ["softmax", "maximum", "sequence_slice"])
@pytest.mark.slow
def test_a_bundled_spec_has_no_survivor(op):
    result = audit(catalogue.find(op), (), Settings())
    assert (result.survivors, result.errors) == ([], [])
    assert result.caught > 35


def test_the_shortest_spec_has_no_survivor(tmp_path):
    assert survivors(tmp_path, EXP + "grad: [x]") == {}


@pytest.mark.parametrize(
    ("weakness", "mutant", "advice"),
    [
        ("tolerance: {rtol: 0.01}", "is off by a small factor", "`tolerance` (rtol=0.01"),
        ("tolerance: {rtol: 0.001, atol: 1e-30}", "holds its results in lower precision", "`tolerance`"),
        ("tolerance: {rtol: 1e-6, atol: 0.001}", "returns zero for results under 0.0001", "`tolerance`"),
        ("floor: {scale: 1e6, reason: r}", "returns zero for results under 0.0001", "`floor`"),
        ("undefined: {where: ~np.isfinite(x), reason: r}", "turns NaN inputs into zeros", "`undefined`"),
        ("undefined: {where: x == x, reason: r}", "flips the result's sign", "`undefined`"),
        ("conventions: {r: np.zeros_like(x)}", "returns zeros", "`conventions`"),
        (ONE_CASE + "skip_generated: {'*': r}", "ignores its inputs' strides", "pattern '*'"),
        ("skip_generated: {'long-*': r, every-value: r}", "reads nothing past a length of 65,536", "pattern 'long-*'"),
        ("grad: [x]\ngrad_tolerance: {rtol: 0.05}", "gets one element wrong in the gradient of x", "`grad_tolerance`"),
        ("grad: [x]\ngrad_undefined: {where: x == x, reason: r}", "returns a zero gradient of x", "`grad_undefined`"),
    ],
)
@pytest.mark.slow
def test_each_weakness_lets_a_mutant_through_and_is_named(tmp_path, weakness, mutant, advice):
    assert advice in survivors(tmp_path, EXP + weakness)[mutant]


@pytest.mark.parametrize(
    ("default", "reference"),
    [
        ("null", "x if option is None else x * option"),
        ("plain", "x * x if option == 'squared' else x"),
        ("constant", "np.pad(x, 1, mode=option)"),
        ("plain", "{'plain': x}[option]"),
    ],
)
def test_an_attr_that_no_case_varies_is_found(tmp_path, default, reference):
    found = survivors(tmp_path, f"op: mine\ninputs: [x]\nattrs: {{option: {default}}}\nreference: |\n  {reference}")
    assert list(found) == ["ignores the attr option"]
    assert "option" in found["ignores the attr option"]


def test_an_attr_that_only_the_search_varies_has_no_survivor(tmp_path):
    text = "op: mine\ninputs: [x]\nattrs: {option: [1, 2]}\nreference: x * option[0] + option[1]\n"
    assert not survivors(tmp_path, text)
    assert list(survivors(tmp_path, text + "skip_generated: {'search*': r}")) == ["ignores the attr option"]


def test_mutants_that_equal_the_reference_are_left_out_and_counted(tmp_path):
    text = "op: mine\ninputs: [x, y]\nattrs: {hint: null}\ndtypes: [int32]\nreference: "
    same, differs = (audit(spec_from(tmp_path, text + code), (), Settings()) for code in ("x + y", "x - y"))
    assert same.survivors == differs.survivors == []
    assert (same.left_out, same.caught) == (differs.left_out + 1, differs.caught - 1)


def test_a_large_declared_case_catches_wrong_gradients(tmp_path):
    text = """
        op: mine
        inputs: [x]
        reference: np.sum(x * x)
        grad: [x]
        skip_generated: {'*': r}
        cases: {large: {inputs: {x: {shape: [600]}}}}
    """
    found = survivors(tmp_path, text)
    assert "turns NaN inputs into zeros" in found
    assert "returns a zero gradient of x" not in found


def test_default_dtypes_cover_each_stated_tolerance(tmp_path):
    text = EXP + "dtypes: [float16, bfloat16, float32, float64, int32, int64]\n"
    assert telling_dtypes(spec_from(tmp_path, text)) == ["float32", "int64"]
    stated = spec_from(tmp_path, text + "tolerance: {float16: {ulp: 900}, float64: {rtol: 1e-3}}")
    assert telling_dtypes(stated) == ["float32", "int64", "float16", "float64"]


def test_the_exit_status_tells_sound_weak_and_bad_specs_apart(tmp_path):
    def run(text, *words):
        (tmp_path / "mine.yaml").write_text(dedent(text))
        return CliRunner().invoke(main, ["audit", str(tmp_path / "mine.yaml"), *words])

    assert run(EXP).exit_code == 0
    weak = run(EXP + "tolerance: {rtol: 0.1}", "--dtype", "fp32")
    assert weak.exit_code == 1
    assert "passes: a kernel that is off by a small factor (float32)" in weak.output
    assert run(EXP + "tolerence: exact").exit_code == 2
    wrong = run(EXP + "cases: {one: {inputs: {x: [0]}, expect: [2]}}")
    assert wrong.exit_code == 2
    assert "mine.yaml:4" in wrong.output
    assert run(EXP, "--dtype", "int8").exit_code == 5


@pytest.mark.slow
def test_workers_give_the_same_result():
    one, two = (CliRunner().invoke(main, ["audit", "signbit", "isnan", "-n", n]) for n in "12")
    assert (one.exit_code, one.output) == (0, two.output)
