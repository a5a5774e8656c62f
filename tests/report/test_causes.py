import shlex

import pytest

from optest.report.causes import causes, describe, leading, ranking
from optest.report.origin import repro_command
from optest.report.sizes import length_notes, size_plot
from optest.results import BackendInfo, Element, Environment, Evidence
from tests.report.samples import failure, mixed, record, results, ten_causes


def raising(id, message):
    return record(id, "failed", failures=[failure(f"{id}/a", "exception", message)])


def test_one_fault_in_several_dtypes_is_one_cause():
    assert [(cause.title, cause.extent, cause.known) for cause in causes(mixed())] == [
        ("softmax backward: the process died", "1 case in float32", False),
        ("softmax forward: values off by 100% or more", "3 cases in float32, float64", False),
        ("clip forward: a NaN that should not be there, or one that is missing", "1 case in float16", True),
    ]


def test_exceptions_are_grouped_by_their_words_across_ops():
    found = causes(
        results(
            raising("mine/add/float16/output", "ValueError: float16 (2, 3) at 0x7f3a is not contiguous"),
            raising("mine/sum/int32/output", "ValueError: int32 (129,) at 0x1b is not contiguous"),
            raising("mine/sum/int64/output", "KeyError: 'axis'"),
            raising("other/sum/int64/output", "KeyError: 'axis'"),
        )
    )
    assert [[each.record.op for each in cause.findings] for cause in found] == [["add", "sum"], ["sum"], ["sum"]]


def test_a_new_failure_beside_a_known_one_stays_new():
    failures = [failure("mine/clip/float32/output/a", known="bug: old"), failure("mine/clip/float32/output/b")]
    new, known = causes(results(record(status="failed", failures=failures)))
    assert (new.example.failure, new.known, known.known) == (failures[1], False, True)


@pytest.mark.parametrize(
    ("tried", "expected"),
    [
        ([(1025, False), (1, True), (1024, True)], ["lengths up to 1,024 pass, 1,025 fails (n)"]),
        ([(15, True), (16, False), (17, True)], ["failing lengths: 16; 2 others pass (n)"]),
        ([(1, False), (2, False)], []),
        ([(1, True)], []),
    ],
)
def test_a_boundary_is_named_only_where_there_is_one(tried, expected):
    assert length_notes(record(lengths={"n": tried}), failure("a", needs="size")) == expected


def test_repro_names_the_seed_but_no_other_default():
    failed = record(status="failed", failing=["a"])
    environment = Environment(backends={"mine": BackendInfo("mine")}, spec_sources={"other": "other.yaml"})
    assert repro_command(environment, failed, failed.failures[0]) == "optest repro mine/clip/float32/output/a --seed 0"


def test_repro_survives_a_shell():
    failed = record(status="failed", failing=["it's $HOME; [a]"])
    environment = Environment(
        seed=7, backends={"mine": BackendInfo("a b.py")}, spec_sources={"clip": "c d.yaml"}, options={"strict": True}
    )
    words = shlex.split(repro_command(environment, failed, failed.failures[0]))
    assert words[2:] == [failed.failures[0].id, "--backend", "a b.py", "--spec", "c d.yaml", "--seed", "7", "--strict"]


def test_repro_keeps_the_limits_of_the_run():
    failed = record(status="failed", failing=["a"])
    environment = Environment(options={"timeout": "0", "max_elements": 99, "interpret_triton": True})
    command = repro_command(environment, failed, failed.failures[0])
    assert command.endswith("--seed 0 --interpret-triton --max-elements 99 --timeout 0")


def wrong(op, needs, backend="mine", **fields):
    id = f"{backend}/{op}/float32/output"
    return record(id, "failed", failures=[failure(f"{id}/a", needs=needs, **fields)])


def scaled(op, factor):
    worst = [Element([place], str(value * factor), str(value)) for place, value in enumerate((0.3, -2.0, 7.5))]
    return wrong(op, "ordinary", evidence=Evidence("output", [3], 3, worst))


def biased(op, message):
    return wrong(op, "ordinary", reason="bias", message=message)


def test_ten_causes_over_thirty_ops_are_ten_with_the_harmful_first():
    found = causes(ten_causes())
    assert [cause.ops[0] for cause in found] == [
        *("silu", "softmax", "prod", "matmul", "log", "flip", "exp", "cos", "abs", "atan")
    ]
    assert sum(len(cause.ops) for cause in found) == 30
    assert found[2].title == "prod, std, sum, var forward and backward: values outside the budget (past 1,024)"


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([scaled("a", 1.01), scaled("b", 2), scaled("c", 1.01)], [["b"], ["a", "c"]]),
        (
            [
                biased("a", "the result is 0.4% too large on average"),
                biased("b", "the result rounds toward zero"),
                biased("c", "the gradient of x is 1% too large on average"),
            ],
            [["a", "c"], ["b"]],
        ),
        ([wrong("a", "attr", trigger="axis"), wrong("b", "attr", trigger="eps")], [["a"], ["b"]]),
        ([wrong("a", "magnitude", trigger="tiny"), wrong("b", "magnitude", trigger="huge")], [["a"], ["b"]]),
        ([wrong("a", "layout"), wrong("b", "layout", reason="input_modified")], [["a"], ["b"]]),
        ([wrong("a", ""), wrong("b", "")], [["a"], ["b"]]),
    ],
)
def test_ops_share_a_cause_only_with_a_sign_of_it(records, expected):
    assert [cause.ops for cause in causes(results(*records))] == expected


def test_no_backend_s_pedantic_causes_displace_another_s_harmful_ones():
    harmful = [wrong(f"op{number}", "ordinary", "z") for number in range(30)]
    found = causes(results(wrong("abs", "empty", "a"), *harmful))
    assert {cause.backend for cause in leading(found, 12)} == {"z"}
    assert ranking(found) == found[:30]


@pytest.mark.parametrize(("needs", "hinted"), [("size", True), ("layout", False), ("ordinary", True)])
def test_lengths_are_named_only_for_a_failure_that_needs_one(needs, hinted):
    lengths = {"n": [(0, False), (8, True), (9, False)]}
    notes = length_notes(record(lengths=lengths), failure("a", needs=needs))
    assert notes == ["lengths up to 8 pass, 9 fails (n)"] * hinted


def of_one_op(*failures):
    return results(
        record(
            status="failed",
            failures=[failure(f"mine/clip/float32/output/{n}", **each) for n, each in enumerate(failures)],
        )
    )


@pytest.mark.parametrize(
    ("host", "others", "expected"),
    [
        ("attr", [{"needless": ["attr"]}], ["attr"]),
        ("size", [{"needs_size": True}], ["size"]),
        ("attr", [{"needless": ["attr"]}, {}], ["attr", "nonfinite"]),
        ("attr", [{"needless": ["attr"], "reason": "shape"}], ["attr", "nonfinite"]),
        ("magnitude", [{"needless": ["magnitude"]}], ["magnitude", "nonfinite"]),
        ("ordinary", [{}], ["ordinary", "nonfinite"]),
    ],
)
def test_a_class_whose_every_case_meets_an_everyday_fault_is_no_cause_of_its_own(host, others, expected):
    found = causes(of_one_op(*({"needs": "nonfinite", **each} for each in others), {"needs": host}))
    assert [cause.needs for cause in found] == expected
    assert sum(len(cause.findings) for cause in found) == len(others) + 1


@pytest.mark.parametrize(
    ("triggers", "expected"),
    [(["huge, tiny", "huge"], "huge"), (["huge, tiny"], "huge, tiny"), (["tiny", "huge, tiny", "huge"], "huge, tiny")],
)
def test_a_cause_names_only_the_triggers_that_it_is_seen_to_need(triggers, expected):
    (cause,) = causes(of_one_op(*({"needs": "magnitude", "trigger": each} for each in triggers)))
    assert cause.condition == expected


def differing(op, *pairs):
    return wrong(op, "ordinary", evidence=Evidence("output", [3], 3, [Element([0], *pair) for pair in pairs]))


@pytest.mark.parametrize(
    ("failed", "expected"),
    [
        (scaled("a", 1.003), "values 0.3% too large"),
        (scaled("a", 0.5), "values 50% too small"),
        (scaled("a", 0), "zeros in place of values"),
        (scaled("a", -1), "values of the wrong sign"),
        (scaled("a", 4), "values 4 times what they should be"),
        (differing("a", ("2.1", "2"), ("0.1", "0.05")), "values off by about 5%"),
        (differing("a", ("1", "0")), "values off by 100% or more"),
        (differing("a", ("True", "False")), "values outside the budget"),
        (differing("a", ("inf", "1")), "values outside the budget"),
        (biased("a", "the result rounds toward zero\n99% are cut off"), "the result rounds toward zero"),
        (wrong("a", "ordinary", reason="aliased"), "the result shares memory with an input"),
    ],
)
def test_a_cause_says_how_wrong_the_values_are(failed, expected):
    assert causes(results(failed))[0].symptom == expected


def test_a_gross_error_comes_before_a_slight_one_in_more_ops():
    found = causes(results(scaled("a", 1.001), scaled("b", 1.001), biased("c", "is off"), scaled("softmax", 3.9)))
    assert [cause.ops for cause in found] == [["softmax"], ["a", "b"], ["c"]]
    found = causes(results(scaled("a", 1.02), scaled("b", 1.02), scaled("softmax", 3.9)))
    assert [cause.ops for cause in found] == [["softmax"], ["a", "b"]]


def test_a_cause_is_named_after_its_commonest_symptom():
    lost_nans = [wrong(op, "nonfinite", reason="nan") for op in "bc"]
    (cause,) = causes(results(wrong("a", "nonfinite"), *lost_nans))
    assert "NaN" in cause.symptom


def test_a_bias_in_one_layout_is_not_the_cause_of_a_gross_error_in_it():
    found = causes(results(wrong("a", "layout"), wrong("b", "layout", reason="bias"), wrong("c", "layout")))
    assert [cause.ops for cause in found] == [["a", "c"], ["b"]]


def test_the_example_has_nothing_odd_that_plays_no_part():
    (cause,) = causes(of_one_op({"needs": "ordinary", "needless": ["nonfinite"]}, {"needs": "ordinary"}))
    assert cause.example.failure.needless == []


def test_the_picture_s_axes_are_sizes_that_most_cases_have():
    tried = [({"m": m, "n": n}, n < 100 or m < 3) for m in (1, 2, 9, 50) for n in (1, 9, 200)]
    tried += [({"m": m, "n": 200, "rare": m}, False) for m in (3, 4, 5, 6)]
    plot = size_plot(record(failures=[failure("a", needs="size")], sizes_tried=tried))
    assert plot.names[2:] == ["rare"]


def test_a_long_message_keeps_its_last_line():
    found = results(raising("mine/a/float32/output", "the kernel raised CompileError: " + "log\n" * 2000 + "the end"))
    text = describe(found.environment, causes(found)[0].example)
    assert "the end" in text
    assert text.count("log") < 500
