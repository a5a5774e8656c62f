import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import optest
from optest.cli import main
from optest.errors import SpecError
from optest.harness import known_files
from optest.harness.known_patterns import any_of, matches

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
        (entry(versions={"sdk": "<2"}), faulty(sizes=(), versions={"sdk": "2"}), {}),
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


def test_a_draft_covers_just_what_failed_once_it_has_a_reason(run, project):
    run("", report="reports")
    draft = CliRunner().invoke(main, ["known", "reports/results.json"]).stdout
    assert '"mine/double/{float32,float64}/output/second"' in draft
    assert run(draft).exit_status == 2
    finished = draft.replace("TODO", "It is off.")
    assert run(finished).ok
    assert len(run(finished, faulty(sizes=(3, 4))).failures) == 2
    assert run(finished, faulty(lambda x: 3 * x)).exit_status == 1


NAMES = st.text("ab,=-*?[]{}!\\^.|", min_size=1, max_size=4)


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(st.lists(NAMES, min_size=1, max_size=3), NAMES)
def test_a_drafted_part_matches_its_names_and_no_other(names, other):
    assert all(matches(any_of(names), name) for name in names)
    assert matches(any_of(names), other) == (other in names)
