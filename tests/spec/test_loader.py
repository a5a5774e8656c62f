import math

import pytest

from optest.dtypes import FLOATS
from optest.spec.loader import load_spec
from optest.spec.model import BATCH, InputSpec, Tolerance
from tests.spec.support import HEAD, load, refusal, write


def test_the_shortest_spec(tmp_path):
    spec = load(
        tmp_path,
        """
        op: rms_norm
        inputs:
          x: {shape: [rows, d]}
          weight: {shape: [d]}
        attrs: {eps: 1e-6}
        reference: x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * weight
        grad: [x, weight]
        """,
    )
    assert spec.inputs == (InputSpec("x", ("rows", "d")), InputSpec("weight", ("d",)))
    assert (spec.op, spec.attrs, spec.grad, spec.dtypes) == ("rms_norm", {"eps": 1e-6}, ("x", "weight"), FLOATS)
    assert (spec.tolerance, spec.cases, spec.reference.line) == ({}, (), 6)


def test_input_descriptions(tmp_path):
    x, index = load(
        tmp_path,
        """
        op: f
        inputs:
          x: {shape: (..., 3, n, k, 2 * half + k, max(n, 1)), domain: (0, None), optional: yes, list: true}
          index: {dtype: Long, domain: [-9007199254740993, "len(x) - k"], constrain: index + 1, ragged: on}
        attrs: {k: 2}
        reference: x
        """,
    ).inputs
    assert x.shape[:3] == (BATCH, 3, "n")
    assert [formula.names for formula in x.shape[3:]] == [(), ("half",), ("n",)]
    assert [formula.code.function({"k": 2, "half": 5, "n": 0}) for formula in x.shape[3:]] == [2, 12, 1]
    assert (x.domain, x.optional, x.is_list, x.ragged) == ((0, math.inf), True, True, False)
    assert (index.dtype, index.ragged, index.domain[0]) == ("int64", True, -(2**53) - 1)
    assert index.domain[1].function({"x": [1, 2, 3], "k": 1}) == 2
    assert index.constrain.function({"index": 4}) == 5


@pytest.mark.parametrize("names", ["[on, no]", "on, no", "on,no", "(on, no)", "{on: , no: {}}", "[on, {no: null}]"])
def test_names_that_yaml_would_make_bools(tmp_path, names):
    spec = load(tmp_path, f"op: off\ninputs: {names}\nreference: on + no\ngrad: no\n")
    assert (spec.op, spec.inputs, spec.grad) == ("off", (InputSpec("on"), InputSpec("no")), ("no",))


def test_one_value_stands_for_a_list(tmp_path):
    spec = load(tmp_path, "op: f\ninputs: {x: {shape: n}}\nreference: x\ndtypes: half\noutputs: y\nattrs: {axis: 0}\n")
    assert (spec.inputs[0].shape, spec.dtypes, spec.outputs[0].name) == (("n",), ("float16",), "y")
    assert spec.attrs == {"axis": 0}


def test_dtype_spellings(tmp_path):
    spec = load(tmp_path, HEAD + "dtypes: [fp32, BF16, half, Float32, torch.int8, np.float64]")
    assert spec.dtypes == ("float32", "bfloat16", "float16", "int8", "float64")


def test_attrs_that_name_dtypes_are_canonical(tmp_path):
    spec = load(
        tmp_path,
        HEAD + "attrs: {to: bf16, acc_dtype: Double, mode: half, q: required, word: 'required'}\n"
        "outputs: {y: {dtype: to}, z: {dtype: i64}, w: {dtype: \"to if mode == 'half' else 'bool'\"}}\n"
        "cases: {a: {attrs: {q: 1, to: FP32}}}",
    )
    assert spec.attrs == {"to": "bfloat16", "acc_dtype": "float64", "mode": "half", "q": None, "word": "required"}
    assert (spec.required, spec.cases[0].attrs["to"], spec.outputs[1].dtype) == ({"q"}, "float32", "int64")
    assert spec.outputs[0].dtype.function({"to": "int8"}) == "int8"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Exact", dict.fromkeys(FLOATS, Tolerance("exact"))),
        ("derived", {}),
        ("{ulp: 2}", dict.fromkeys(FLOATS, Tolerance("ulp", ulp=2))),
        ("{rtol: 1e-5}", dict.fromkeys(FLOATS, Tolerance("close", rtol=1e-5))),
        ("{atol: 0}", dict.fromkeys(FLOATS, Tolerance("close"))),
        (
            "{half: {atol: 1e-3, rtol: 0.5}, fp64: exact}",
            {"float16": Tolerance("close", rtol=0.5, atol=1e-3), "float64": Tolerance("exact")},
        ),
    ],
)
def test_tolerances(tmp_path, text, meant):
    spec = load(tmp_path, f"{HEAD}tolerance: {text}\ngrad_tolerance: {text}")
    assert spec.tolerance == spec.grad_tolerance == meant


def test_keys_that_steer_the_verdict(tmp_path):
    spec = load(
        tmp_path,
        HEAD + "grad_tolerance: {max_condition: 8}\n"
        "floor: {scale: 1, reason: a}\ngrad_floor: {scale: max(x, 2), reason: b}\n"
        "undefined: {where: x < 0, reason: c}\ngrad_undefined: {where: x > 0, reason: d}\n"
        "conventions: {the other sign: -expected}\nskip_generated: {'long-*': too slow}\n",
    )
    codes = [spec.floor, spec.grad_floor, spec.undefined, spec.grad_undefined, spec.conventions["the other sign"]]
    assert [code.function({"x": 3, "expected": 4}) for code in codes] == [1, 3, False, True, -4]
    assert (spec.grad_tolerance["float32"], spec.skip_generated) == (Tolerance(max_condition=8), {"long-*": "too slow"})


@pytest.mark.parametrize(
    ("place", "family"),
    [("specs/f.yaml", "project"), ("my ops/f.yml", "project"), ("specs/my norms/f.yaml", "my norms")],
)
def test_the_family(tmp_path, place, family):
    assert load_spec(write(tmp_path / place, HEAD)).family == family


def with_input(description):
    return f"op: f\ninputs:\n  x: {description}\nreference: x\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("- a\n", 1, "a mapping with the keys op"),
        ("op: f\ninputs: [x]\n", 1, "'reference' is missing"),
        (HEAD + "tolerence: exact", 4, "Unknown key 'tolerence'. Did you mean 'tolerance'?"),
        (HEAD + "attrs:\n\N{NO-BREAK SPACE}k: 1", 5, "no-break space"),
        (HEAD + "Grad: x", 4, "Did you mean 'grad'?"),
        (HEAD + "novelty: 1\nformat: 2", 5, "format 2"),
        ("op: a/b\ninputs: x\nreference: x", 1, "'/'"),
        ("op: f\ninputs: []\nreference: 1", 2, "at least one input"),
        ("op: f\ninputs: [x, x]\nreference: x", 2, "twice"),
        ("op: f\ninputs: [my-x]\nreference: 1", 2, "not a Python name"),
        (HEAD + "attrs: {lambda: 0.5}", 4, "Python keyword"),
        (HEAD + "attrs: {x: 1}", 4, "both an input and an attr"),
        (HEAD + "attrs: {k:1}", 4, "space after the colon"),
        (HEAD + "attrs: [axis]", 4, "each attr to its default"),
        (HEAD + "attrs: {q: required}", 4, "needs a case"),
        (HEAD + "dtypes: [float32,\n  flaot64]", 5, "Did you mean 'float64'?"),
        (HEAD + "dtypes: []", 4, "empty"),
        (HEAD + "grad: [y]", 4, "Unknown input 'y'"),
        (HEAD + "grad: [x]\ndtypes: int32", 4, "never a float"),
        (HEAD + "tolerance: 1e-5", 4, "{rtol: R, atol: A}"),
        (HEAD + "tolerance: exat", 4, "Did you mean 'exact'?"),
        (HEAD + "tolerance: {rtoll: 1}", 4, "Did you mean 'rtol'?"),
        (HEAD + "tolerance: {ulp: 1, atol: 1}", 4, "do not go together"),
        (HEAD + "tolerance: {rtol: 1, float16: exact}", 4, "not both"),
        (HEAD + "tolerance: {half: exact, fp16: exact}", 4, "twice"),
        (HEAD + "tolerance: {rtol: -1}", 4, "0 or more"),
        (HEAD + "tolerance: {atol: inf}", 4, "finite"),
        (HEAD + "tolerance: {atol: nan}", 4, "finite"),
        (HEAD + "tolerance: {max_condition: 2}", 4, "Unknown key 'max_condition'"),
        (HEAD + "floor: {scale: 1}", 4, "'reason' is missing"),
        (HEAD + "skip_generated: {'long-*': }", 4, "reason"),
        (HEAD + "outputs: {y: {dtype: in64}}", 4, "Did you mean 'int64'?"),
        (with_input("{shap: [3]}"), 3, "Did you mean 'shape'?"),
        (with_input("{shape: [-1, 3]}"), 3, "a name for one that varies"),
        (with_input("{shape: [None, 3]}"), 3, "a name for one that varies"),
        (with_input("\n    shape: 1,024"), 4, "not one size"),
        (with_input("{shape: [2.5]}"), 3, "whole number"),
        (with_input("{shape: [..., 2, ...]}"), 3, "only once"),
        (with_input("{shape: [100000, 100000]}"), 3, "limit on elements"),
        (with_input("{domain: [1, 0]}"), 3, "empty"),
        (with_input("{domain: [nan, 1]}"), 3, "NaN"),
        (with_input("{domain: 1}"), 3, "two values"),
        (with_input("{optional: maybe}"), 3, "true or false"),
    ],
)
def test_a_refusal_has_its_line_and_cause(tmp_path, text, line, cause):
    error = refusal(tmp_path, text)
    assert cause in error.cause
    assert error.line == line
