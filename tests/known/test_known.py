import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import optest
from optest.cli import main
from optest.errors import SpecError
from optest.known import files as known_files
from optest.known.conditions import CPU_FEATURES
from optest.known.patterns import any_of, matches

ENTRY = {"cases": "mine/double/*/output/second", "kind": "bug", "fails_with": "value", "reason": "It is off."}


def entry(**changes):
    fields = {name: value for name, value in {**ENTRY, **changes}.items() if value is not None}
    return "failures:\n  - " + "\n    ".join(f"{name}: {value!r}" for name, value in fields.items()) + "\n"


def faulty(fault=lambda x: 2.001 * x, sizes=(3,), **arguments):
    backend = optest.Backend("mine", **arguments)
    backend.kernel("double")(lambda x: fault(x) if x.size in sizes else 2 * x)
    return backend


@pytest.fixture
def run(project):
    project.spec("double", "float32, float64")

    def run(text, backend=None, **options):
        project.write("known.yaml", text)
        return optest.run("double", backend or faulty(), known="known.yaml", checks="output", **options)

    return run


def test_covered_failures_are_known_and_still_listed(run):
    outcome = run(entry(link="https://example.org/1"))
    assert outcome.ok and not outcome.results.warnings
    assert [record.status for record in outcome.records] == ["known", "known"]
    assert [each.known for each in outcome.records[0].failures] == ["bug: It is off. (https://example.org/1)"]


def test_a_backend_brings_its_own_file(run, project):
    assert run("", faulty(known=project.write("own.yaml", entry()))).ok


@pytest.mark.parametrize(
    ("text", "backend", "reason", "words"),
    [
        (entry(), faulty(sizes=(3, 4)), "value", "outside"),
        (entry(), faulty(lambda x: x * np.nan), "nan", "known.yaml:2 is for value, not nan"),
        (entry(max_error=10), faulty(), "value", "over the max_error, 10,"),
        (entry(), faulty(sizes=()), "unexpected_pass", "known.yaml:2"),
        (entry(versions={"sdk": "<2"}), faulty(versions={"sdk": "2.1+cpu"}), "value", "outside"),
        (entry(versions={"not-installed": ">0"}), faulty(), "value", "outside"),
    ],
)
def test_what_an_entry_does_not_cover_fails_the_run(run, text, backend, reason, words):
    outcome = run(text, backend)
    assert outcome.exit_status == 1
    assert [failure.reason for failure in outcome.failures] == [reason] * 2
    assert words in outcome.failures[0].message


@pytest.mark.parametrize(
    ("text", "backend", "options"),
    [
        (entry(max_error=1e20), faulty(), {}),
        (entry(intermittent=True), faulty(sizes=()), {}),
        (entry(cases="mine/double/{fp32,float64}/*/{first,second}"), faulty(), {}),
        (entry(cases="mine/double"), faulty(), {"case": "first"}),
        (entry(versions={"SDK": ">=2,<3", "numpy": ">=2"}), faulty(versions={"sdk": "2.1rc1"}), {}),
        (entry(fails_with="convention", kind="convention"), faulty(sizes=()), {}),
        (entry(cases="mine/double/float64/output/gone"), faulty(sizes=()), {"dtypes": "float32"}),
        (entry(cases="mine/double/*/output/gone"), faulty(sizes=()), {"shard": "1/2"}),
        (entry(cases="mine/clip/*/output/gone"), faulty(sizes=()), {}),
        (entry(cases="numpy/double"), faulty(sizes=()), {}),
    ],
)
def test_what_is_accepted_without_a_word(run, text, backend, options):
    outcome = run(text, backend, **options)
    assert outcome.ok, outcome
    assert outcome.results.warnings == []


@pytest.mark.parametrize("cases", ["mine/double/*/output/gone", "mine/duoble", "mien/double", "mine/double/int8"])
def test_an_entry_that_matches_nothing_is_reported(run, cases):
    outcome = run(entry(cases=cases), faulty(sizes=()))
    assert outcome.results.warnings == [f"known.yaml:2: This known failure matches nothing: {cases}"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (entry(reason=None), 2, "'reason' is missing"),
        (entry(reason=" "), 5, "Expected the reason"),
        (entry(reason="todo"), 5, "placeholder"),
        (entry(kind="bgu"), 3, "Did you mean 'bug'?"),
        (entry(fails_with="values"), 4, "Did you mean 'value'?"),
        (entry(fails_with="unexpected_pass"), 4, "Unknown"),
        (entry(fails_with=[]), 4, "empty"),
        (entry(cases="mine/{a,b/float32"), 2, "braces"),
        (entry(cases="mine/double/output"), 2, "'output' matches no dtype"),
        (entry(cases="mine/double/*/grads"), 2, "Did you mean 'grad'?"),
        (entry(versions={"torch": "new"}), 6, "range of versions"),
        (entry(max_error="nan"), 6, "positive"),
        (entry(max_eror=3), 6, "Did you mean 'max_error'?"),
        (entry(where="x >"), 6, "Bad Python"),
        (entry(run=False), 6, "Only a crash or a timeout"),
        (entry(max_deviation=2), 6, "Add `needs`"),
        (entry(needs="sizes"), 6, "Did you mean 'size'?"),
        ("waive: [nonfinite, ordinary]", 1, "nothing to claim"),
        ("format: 2\nnovelty: 1", 1, "format 2"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(project, text, line, words):
    with pytest.raises(SpecError) as caught:
        known_files.read(project.write("known.yaml", text))
    assert (caught.value.line, words in caught.value.cause) == (line, True), caught.value


def test_a_file_as_people_type_it(project):
    text = (
        "\ufeff- &a\r\n  cases: mine/no\r\n  kind: Bug\r\n  fails_with: nan, inf\r\n"
        "  reason: 溢出\r\n  max_error: 1e3\r\n"
    )
    text += "- {<<: *a, intermittent: yes, versions: {sdk: 2.10}}\r\n"
    (project.folder / "known.yml").write_bytes(text.encode())
    first, second = known_files.read("known.yml")
    assert (first.kind, first.fails_with, first.reason, first.max_error) == ("bug", ("nan", "inf"), "溢出", 1000)
    assert (second.intermittent, second.versions) == (True, (("sdk", "==2.10"),))


def test_a_draft_covers_what_failed_once_it_has_a_reason(run, project):
    run("", report="reports")
    draft = CliRunner().invoke(main, ["known", "reports/results.json"]).stdout
    assert '"mine/double/{float32,float64}/output"' in draft
    assert run(draft).exit_status == 2
    finished = draft.replace("TODO", "It is off.")
    assert run(finished).ok
    assert run(finished, faulty(lambda x: 1 // 0)).exit_status == 1
    assert run(finished, faulty(lambda x: 3 * x)).exit_status == 1


NAMES = st.text("ab,=-*?[]{}!\\^.|", min_size=1, max_size=4)


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(st.lists(NAMES, min_size=1, max_size=3), NAMES)
def test_a_drafted_part_matches_its_names_and_no_other(names, other):
    assert all(matches(any_of(names), name) for name in names)
    assert matches(any_of(names), other) == (other in names)


def spoilt(**at):
    """A fault that replaces the elements named, such as first=np.nan."""

    def fault(x):
        result = 2 * x
        for name, value in at.items():
            result[["first", "middle", "last"].index(name)] = value
        return result

    return fault


FIRST = "np.arange(x.size) == 0"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (entry(where=FIRST), spoilt(first=50)),
        (entry(where="(got == 50) & np.isclose(expected, 2 * x) & (finfo.max > 1e38)"), spoilt(first=50, last=50)),
        (entry(where="tensor == 'output' and dtype.startswith('float')"), spoilt(last=50)),
        (entry(where=FIRST) + entry(fails_with="nan").removeprefix("failures:\n"), spoilt(first=50, last=np.nan)),
        (entry(fails_with="exception", where="'by zero' in message"), lambda x: 1 // 0),
    ],
)
def test_where_covers_the_elements_that_it_names(run, text, fault):
    outcome = run(text, faulty(fault))
    assert [record.status for record in outcome.records] == ["known", "known"], outcome


@pytest.mark.parametrize(
    ("text", "fault", "reason", "words"),
    [
        (entry(where=FIRST), spoilt(first=900, last=50), "value", "worst at [2]: got 50.0"),
        (entry(where=FIRST), spoilt(first=900, last=50), "value", "cover 1 more\nthis is outside the `where`"),
        (entry(fails_with="nan"), spoilt(first=np.nan, last=50), "value", "is for nan, not value"),
        (
            entry(fails_with=["value", "nan"], max_error=10),
            spoilt(first=np.nan, last=50),
            "value",
            "over the max_error",
        ),
        (entry(fails_with="exception", where="'empty' in message"), lambda x: 1 // 0, "exception", "`where`"),
        (entry(fails_with="dtype"), lambda x: (3 * x).astype(np.float16), "value", "is for dtype, not value"),
        (entry(fails_with="input_modified"), lambda x: np.multiply(x, 3, out=x), "value", "not value"),
    ],
)
def test_a_known_failure_hides_no_other_in_its_case(run, text, fault, reason, words):
    outcome = run(text, faulty(fault))
    assert [failure.reason for failure in outcome.failures] == [reason] * 2
    assert words in outcome.failures[0].message


def test_a_known_dtype_with_right_values_is_known(run):
    outcome = run(entry(fails_with="dtype"), faulty(lambda x: 2 * x.astype(np.float64)), dtypes="float32")
    assert [record.status for record in outcome.records] == ["known"]


def test_an_entry_that_covers_nothing_is_stale_though_its_case_fails(run):
    outcome = run(entry() + entry(fails_with="nan").removeprefix("failures:\n"))
    assert [failure.reason for failure in outcome.failures] == ["unexpected_pass"] * 2


@pytest.mark.parametrize(
    ("where", "words"),
    [("y > 0", "Unknown name 'y'"), ("x", "not true or false"), ("np.ones(5, bool)", "fails on case 'second'")],
)
def test_a_bad_where_is_an_error_with_its_line(run, where, words):
    outcome = run(entry(where=where))
    assert outcome.exit_status == 2
    assert all("known.yaml:6" in record.message and words in record.message for record in outcome.records)


def test_a_known_gradient_of_one_input_hides_nothing_in_the_other(project):
    backend = optest.Backend("mine")
    backend.kernel("add")(np.add)
    backend.grad("add")(lambda dout, x, y: (2 * dout, 3 * dout))
    project.write("known.yaml", entry(cases="mine/add", where="tensor == 'x'"))
    outcome = optest.run("add", backend, known="known.yaml", checks="grad", dtypes="float32", case="ordinary")
    assert [failure.message.split(":")[0] for failure in outcome.failures] == ["gradient of y"]


def test_where_holds_for_a_broadcast_gradient_if_it_holds_for_any_term(project):
    backend = optest.Backend("mine")
    backend.kernel("add")(np.add)
    backend.grad("add")(lambda dout, x, y: (dout, 2 * dout.sum((0, 1))))
    options = {"known": "known.yaml", "checks": "grad", "dtypes": "float32", "case": "y-row"}
    project.write("known.yaml", entry(cases="mine/add", where="x == x.max((0, 1))"))
    assert optest.run("add", backend, **options).ok
    project.write("known.yaml", entry(cases="mine/add", where="x == x.max()"))
    assert "4 of 5 elements" in optest.run("add", backend, **options).failures[0].message


def test_a_case_that_is_not_run_is_listed_and_is_no_pass(run):
    text = entry(cases="mine/double", fails_with="crash", run=False, where="x.size == 3")
    outcome = run(text, faulty(lambda x: pytest.fail("it ran")))
    assert [(record.status, record.cases_run) for record in outcome.records] == [("known", 2)] * 2
    assert [(each.id[-6:], each.reason) for each in outcome.records[0].failures] == [("second", "avoided")]


def test_a_draft_covers_each_way_in_which_a_case_fails(run):
    backend = faulty(spoilt(first=np.nan, last=50))
    run("", backend, report="reports")
    draft = CliRunner().invoke(main, ["known", "reports/results.json"]).stdout
    assert "fails_with: value, nan" in draft
    assert run(draft.replace("TODO", "It is off."), backend).ok


def test_a_declined_case_is_no_unexpected_pass(run):
    def decline(x):
        raise optest.Unsupported("not three")

    assert run(entry(), faulty(decline)).ok


def test_a_run_says_how_many_entries_its_versions_put_out_of_range(run):
    text = entry(versions={"sdk": "<2"}) + entry(versions={"sdk": "<2"}, cases="numpy").removeprefix("failures:\n")
    outcome = run(text, faulty(sizes=(), versions={"sdk": "2"}))
    assert outcome.ok
    assert outcome.results.warnings == ["mine: ignored 1 known failure whose `versions` leave out sdk 2."]
    assert outcome.results.environment.backends["mine"].known_out_of_range == 1


HERE, ABSENT = (next(name for name, has in CPU_FEATURES.items() if has == wanted) for wanted in (True, False))


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ({"device": "cuda"}, True),
        ({"device": ["cpu", "CUDA:*"]}, True),
        ({"device": "not cpu"}, True),
        ({"device": "cpu"}, False),
        ({"device": "cuda:0"}, False),
        ({"device": ["cuda", "not cuda:1"]}, False),
        ({"cpu": HERE.lower()}, True),
        ({"cpu": [HERE, f"not {ABSENT}"]}, True),
        ({"cpu": [HERE, ABSENT]}, False),
        ({"cpu": f"not {HERE}"}, False),
    ],
)
def test_an_entry_holds_on_its_device_and_cpu_and_is_not_stale_elsewhere(run, condition, holds):
    assert run(entry(**condition), faulty(device="cuda:1"), dtypes="float32").ok == holds
    assert run(entry(**condition), faulty(sizes=(), device="cuda:1"), dtypes="float32").ok != holds


@pytest.mark.parametrize(
    ("error", "covered"),
    [
        (ValueError("axis 3 is\n  too long"), True),
        (MemoryError("axis 3 is too long"), False),
        (ValueError("too long is axis 3"), False),
    ],
)
def test_an_entry_is_tied_to_its_exception_and_message(run, error, covered):
    def fault(x):
        raise error

    outcome = run(entry(fails_with="exception", raises="ValueError", message="axis * is too long"), faulty(fault))
    assert outcome.ok == covered
    assert all("for another exception or message" in failure.message for failure in outcome.failures)
