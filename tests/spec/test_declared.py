import shlex

import pytest

from optest.dtypes import FLOATS
from optest.spec.model import BATCH, Data
from optest.values import Raw
from tests.spec.support import HEAD, load, load_case, refusal

ATTRS = "attrs: {axis: null, keepdims: false, mode: mean}"
MIXED = "dtypes: [float16, float64, int8, int64, bool]\nattrs: {k: 1}"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("0", Data(values=0)),
        ("[]", Data(values=[])),
        ("[[1, 2.5], [-inf, true]]", Data(values=[[1, 2.5], [-float("inf"), True]])),
        ("{shape: (4, 4), uniform: (0, 1e-3)}", Data(shape=(4, 4), draw="uniform", parameters=(0, 1e-3))),
        ("{shape: '(4, 4)', normal: [1, 2]}", Data(shape=(4, 4), draw="normal", parameters=(1, 2))),
        ("{shape: 1e3, integers: [0, 5]}", Data(shape=(1000,), draw="integers", parameters=(0, 5))),
        ("{shape: ()}", Data(shape=())),
        ("{values: [1, 2, 3, 4], shape: [2, 2]}", Data(values=[[1, 2], [3, 4]], shape=(2, 2))),
        ("{values: 7, shape: [2]}", Data(values=[7, 7], shape=(2,))),
        ("{values: [], shape: [0, 3]}", Data(values=[], shape=(0, 3))),
        ("{shape: [2, 3], put: {at: (1, -1), value: 9}}", Data(shape=(2, 3), put=(((1, -1), 9),))),
        ("{values: [-9223372036854775807], dtype: long}", Data(values=[1 - 2**63], dtype="int64")),
    ],
)
def test_arrays(tmp_path, text, meant):
    assert repr(load_case(tmp_path, f"{{inputs: {{x: {text}}}}}").inputs["x"]) == repr(meant)


def test_lists_ragged_batches_and_absent_inputs(tmp_path):
    one, two, bad = load(
        tmp_path,
        """
        op: f
        inputs: {xs: {list: true}, r: {ragged: true}, b: {optional: true}}
        reference: r
        cases:
          one: {inputs: {xs: [[1], {shape: [2]}], r: {lod: [2, 0]}, b: None}}
          two: {inputs: {xs: {shape: 3}, r: {values: [1, 2, 3], lod: [[2], [1, 2]]}}}
          bad: {inputs: {xs: {raw: [1, a]}}, raises: TypeError}
        """,
    ).cases
    assert one.inputs == {"xs": (Data([1]), Data(shape=(2,))), "r": Data(lod=((2, 0),)), "b": None}
    assert two.inputs == {"xs": (Data(shape=(3,)),), "r": Data([1, 2, 3], lod=((2,), (1, 2)))}
    assert (bad.inputs, bad.raises, bad.checks, bad.line) == ({"xs": Raw([1, "a"])}, TypeError, ("error",), 7)


@pytest.mark.parametrize(
    ("outputs", "text", "meant"),
    [
        ("", "0", (Data(0),)),
        ("", "{values: [1], lod: [1, 0]}", (Data([1], lod=((1, 0),)),)),
        ("", "[{values: [1]}, [2, 3]]", ((Data([1]), Data([2, 3])),)),
        ("outputs: y", "{y: [1]}", (Data([1]),)),
        ("outputs: values", "{values: [1], lod: [1]}", (Data([1], lod=((1,),)),)),
        ("outputs: [values, indices]", "{indices: [0], values: [5]}", (Data([5]), Data([0]))),
    ],
)
def test_expected_results(tmp_path, outputs, text, meant):
    assert load_case(tmp_path, f"{{expect: {text}}}", outputs).expect == meant


def test_a_bare_case_takes_the_defaults(tmp_path):
    case = load_case(tmp_path, "", ATTRS)
    assert case.attrs == {"axis": None, "keepdims": False, "mode": "mean"}
    assert (case.inputs, case.dtypes, case.checks, case.generate) == ({}, FLOATS, ("output", "grad"), True)


@pytest.mark.parametrize(("word", "meant"), [("no", False), ("On", True)])
def test_switch_words_are_bools_only_where_the_default_is(tmp_path, word, meant):
    case = load_case(tmp_path, f"{{attrs: {{keepdims: {word}, mode: {word}}}, generate: {word}}}", ATTRS)
    assert (case.attrs["keepdims"], case.attrs["mode"], case.generate) == (meant, word, meant)


def test_quoted_values_follow_the_default_except_in_an_error_case(tmp_path):
    defaults, given = "attrs: {k: 1, flag: true, mode: a}", "attrs: {k: '1e-5', flag: 'false', mode: '2'}"
    assert load_case(tmp_path, f"{{{given}}}", defaults).attrs == {"k": 1e-5, "flag": False, "mode": "2"}
    wrong = load_case(tmp_path, f"{{{given}, raises: TypeError}}", defaults)
    assert wrong.attrs == {"k": "1e-5", "flag": "false", "mode": "2"}


def test_an_error_case_may_have_lengths_that_do_not_add_up(tmp_path):
    case = load_case(tmp_path, "{inputs: {x: {shape: [5], lod: [2, 2]}}, raises: ValueError}")
    assert case.inputs["x"] == Data(shape=(5,), lod=((2, 2),))


def test_a_sweep_makes_a_case_of_each_combination(tmp_path):
    cases = load(
        tmp_path, f"{HEAD}{ATTRS}\ncases:\n  a: {{sweep: {{axis: [None, (2, 0)], keepdims: [no, true]}}}}"
    ).cases
    assert [(case.name, case.attrs["axis"], case.attrs["keepdims"]) for case in cases] == [
        ("a,axis=null,keepdims=false", None, False),
        ("a,axis=null,keepdims=true", None, True),
        ("a,axis=2_0,keepdims=false", [2, 0], False),
        ("a,axis=2_0,keepdims=true", [2, 0], True),
    ]
    assert {case.group for case in cases} == {"a"}


def test_sweep_names_are_distinct_and_need_no_quotes(tmp_path):
    values = "[0, [0], '0', [], [[1, 2], [3]], [1, 2, 3], a/b, a b, '$(a)*', 1e20, -inf]"
    names = [case.name for case in load(tmp_path, f"{HEAD}{ATTRS}\ncases: {{a: {{sweep: {{axis: {values}}}}}}}").cases]
    assert len(set(names)) == 11
    assert all(shlex.quote(name) == name and "/" not in name for name in names)


def test_sizes_are_set_and_swept(tmp_path):
    text = "op: f\ninputs: {x: {shape: [..., 2 * d]}}\nreference: x\ncases: {a: {sizes: {...: (2, 3)}, sweep: {d: 4}}}"
    [case] = load(tmp_path, text).cases
    assert (case.name, case.sizes) == ("a,d=4", {BATCH: (2, 3), "d": 4})


@pytest.mark.parametrize(
    ("text", "dtypes"),
    [
        ("{inputs: {x: [0, 1]}}", "float16 float64 int8 int64 bool"),
        ("{inputs: {x: [-128, 127.0]}}", "float16 float64 int8 int64"),
        ("{inputs: {x: [128]}}", "float16 float64 int64"),
        ("{inputs: {x: [0.5]}}", "float16 float64"),
        ("{inputs: {x: [65519]}}", "float16 float64 int64"),
        ("{inputs: {x: [65520]}}", "float64 int64"),
        ("{inputs: {x: [9223372036854775807]}}", "float64 int64"),
        ("{inputs: {x: [9223372036854775808]}}", "float64"),
        ("{inputs: {x: {shape: 2, put: {at: 0, value: nan}}}}", "float16 float64"),
        ("{inputs: {x: {uniform: [0, 1e10]}}}", "float64 int8 int64 bool"),
        ("{inputs: {x: {integers: [0, 1000]}}}", "float16 float64 int64 bool"),
        ("{inputs: {x: {values: 0.5, dtype: float32}}}", "float16 float64 int8 int64 bool"),
        ("{inputs: {x: [3, 4]}, expect: 3.5}", "float16 float64"),
        ("{inputs: {x: 1e-30}, expect: -69.1}", "float64"),
        ("{attrs: {k: [1, 0.5]}}", "float16 float64"),
        ("{attrs: {k: 2.0}}", "float16 float64 int8 int64 bool"),
        ("{attrs: {k: 0.5}, dtypes: int8}", "int8"),
        ("{inputs: {x: [100, 100]}, expect: 200, dtypes: int8}", "int8"),
    ],
)
def test_a_case_runs_in_the_dtypes_that_can_hold_it(tmp_path, text, dtypes):
    assert load_case(tmp_path, text, MIXED).dtypes == tuple(dtypes.split())


def test_a_fractional_attr_does_not_empty_an_integer_op(tmp_path):
    assert load_case(tmp_path, "{attrs: {k: 0.5}}", "dtypes: int8\nattrs: {k: 1}").dtypes == ("int8",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{input: {}}", "Did you mean 'inputs'?"),
        ("{inputs: {z: 1}}", "Unknown input 'z'"),
        ("{inputs: {x: null}}", "not `optional`"),
        ("{inputs: {x: [[1, 2], [3]]}}", "ragged"),
        ("{inputs: {x: [1, [2]]}}", "ragged"),
        ("{inputs: {x: [1, two]}}", "'two'"),
        ("{inputs: {x: [1, null]}}", "Expected a number"),
        ("{inputs: {x: [{shape: 1}]}}", "`list: true`"),
        ("{inputs: {x: [300]}, dtypes: int8}", "int8, which the case lists, cannot hold 300"),
        ("{inputs: {x: [nan]}, dtypes: int64}", "cannot hold nan"),
        ("{inputs: {x: [0.5]}, dtypes: [float64, int64]}", "cannot hold 0.5"),
        ("{inputs: {x: [1e10]}, dtypes: half}", "cannot hold 1e10"),
        ("{inputs: {x: [2]}, dtypes: bool}", "cannot hold 2"),
        ("{inputs: {x: {values: [-1], dtype: uint8}}}", "cannot hold -1"),
        ("{expect: 1e10, dtypes: half}", "cannot hold 1e10"),
        ("{inputs: {x: {values: [1, 2, 3], shape: [2, 2]}}}", "`shape` says"),
        ("{inputs: {x: {values: 1, uniform: [0, 1]}}}", "do not go together"),
        ("{inputs: {x: {uniform: [1, 0]}}}", "empty"),
        ("{inputs: {x: {uniform: [0, inf]}}}", "finite"),
        ("{inputs: {x: {normal: [0, -1]}}}", "negative"),
        ("{inputs: {x: {integers: [0, 1.5]}}}", "whole number"),
        ("{inputs: {x: {shape: [2], put: {at: 2, value: 0}}}}", "outside the shape"),
        ("{inputs: {x: {shape: [5], lod: [0, 2, 5]}}}", "lengths, not offsets"),
        ("{inputs: {x: {lod: [[3], [1, 1]]}}}", "the next has 2"),
        ("{inputs: {x: {lod: [2]}}}", "`ragged: true`"),
        ("{inputs: {x: {raw: 1}}}", "for error cases"),
        ("{attrs: {kk: 1}}", "Did you mean 'k'?"),
        ("{sizes: {n: 1}}", "Unknown size 'n'"),
        ("{sweep: {k: []}}", "never run"),
        ("{sweep: {k: [1]}, attrs: {k: 2}}", "both set and swept"),
        ("{dtypes: float32}", "not among the spec's dtypes"),
        ("{checks: grads}", "Did you mean 'grad'?"),
        ("{checks: grad}", "never run"),
        ("{checks: error}", "needs `raises`"),
        ("{raises: ValueEror}", "Did you mean 'ValueError'?"),
        ("{raises: SystemExit}", "Unknown exception"),
        ("{raises: }", "built-in exception"),
        ("{raises: ValueError, expect: 1}", "either raises"),
        ("{expect: }", "Expected a number"),
        ("{expect: {shape: [2]}}", "'values' is missing"),
        ("{inputs: {x: {shape: [100000, 100000]}}}", "limit on elements"),
        ("{inputs: {x: {shape: [100000, 100000], values: 0}}}", "limit on elements"),
        ("{sweep: {...: [1, [100000, 100000]]}}", "limit on elements"),
        (f"{{inputs: {{x: {{shape: {[1] * 33}}}}}}}", "limit on axes"),
    ],
)
def test_a_bad_case(tmp_path, text, cause):
    error = refusal(tmp_path, f"{HEAD}{MIXED}\ncases:\n  a: {text}")
    assert cause in error.cause
    assert error.line == 7


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("dtypes: [int8, half]\ncases:\n a:\n  inputs:\n   x: [1,\n     1e10]", 9, "No dtype of the spec"),
        ("attrs: {q: required}\ncases:\n a: {}", 6, "required attr 'q'"),
        ("cases:\n a/b: {}", 5, "'/'"),
        ("cases: [a]", 4, "each case's name"),
        ("attrs: {k: 1}\ncases:\n a: {sweep: {k: 1}}\n a,k=1: {}", 7, "Two cases"),
        ("outputs: [a, b]\ncases:\n c: {expect: {a: 1}}", 6, "'b' is missing"),
        ("outputs: {y: {dtype: int8}}\ncases:\n c: {expect: 300}", 6, "cannot hold 300"),
        ("attrs: {to: int8}\noutputs: {y: {dtype: to}}\ncases:\n c: {expect: 300}", 7, "cannot hold 300"),
        ("attrs: {to: int8}\noutputs: {y: {dtype: to}}\ncases:\n c: {attrs: {to: in8}}", 7, "Did you mean 'int8'?"),
    ],
)
def test_a_case_that_does_not_suit_its_spec(tmp_path, text, line, cause):
    error = refusal(tmp_path, HEAD + text)
    assert cause in error.cause
    assert error.line == line


def test_a_huge_sweep_is_refused_before_it_is_expanded(tmp_path):
    defaults = ", ".join(f"a{n}: 0" for n in range(12))
    sweep = ", ".join(f"a{n}: {list(range(10))}" for n in range(12))
    assert (
        "limit on cases"
        in refusal(tmp_path, f"{HEAD}attrs: {{{defaults}}}\ncases: {{a: {{sweep: {{{sweep}}}}}}}").cause
    )


@pytest.mark.parametrize(
    ("inputs", "case", "elements"),
    [
        ("{x: {shape: [n, 2 * d]}, y: {shape: [d]}}", "{sizes: {n: 10, d: 5}}", 105),
        ("{x: {shape: [..., d]}, y: {shape: [..., d, d]}}", "{inputs: {x: {shape: [2, 10]}}}", 220),
        ("{x: {ragged: true, shape: [n, 3]}}", "{inputs: {x: {lod: [40, 60]}}}", 300),
        ("{x: {list: true}}", "{inputs: {x: [{shape: 30}, [1, 2]]}}", 32),
        ("[x, y]", "{inputs: {x: {shape: [30, 1]}, y: {shape: [20]}}}", 600),
    ],
)
def test_the_limit_on_elements_is_exact_and_can_be_raised(tmp_path, inputs, case, elements):
    text = f"op: f\ninputs: {inputs}\nreference: x\ncases:\n  a: {case}"
    assert len(load(tmp_path, text, max_elements=elements).cases) == 1
    assert f"has {elements}. --max-elements" in refusal(tmp_path, text, max_elements=elements - 1).cause
