"""The terminal summary, Markdown and JUnit XML."""

import io
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from optest.report import junit, markdown, terminal
from optest.results import BackendInfo
from tests.report.samples import AWKWARD, failure, mixed, record, results, ten_causes


class Terminal(io.StringIO):
    def isatty(self):
        return True


def summary(found, file=None):
    file = file or io.StringIO()
    terminal.print_summary(found, file=file)
    return file.getvalue()


def awkward():
    message = f"first {AWKWARD}\n```\n# second\r<b>third</b>"
    failed = record(
        "a|b/*op*/float32/output", "failed", failures=[failure("a|b/*op*/float32/output/c", message=message)]
    )
    return results(failed, errors=[AWKWARD], warnings=["[red]x[/red]"], backends={"a|b": BackendInfo(device=AWKWARD)})


def junit_tree(found, tmp_path):
    junit.write(found, tmp_path / "out" / "junit.xml")
    return ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()


def test_the_terminal_shows_a_failure_in_full():
    expected = """\
mine: softmax forward: values off by 100% or more (3 cases in float32, float64)
  mine/softmax/float32/output/long-axis-4099: 49,200 of 65,584 elements are outside the budget
    worst at [0, 4098]: got 0.0, expected 2.4417e-04
    inputs: x float32 (16, 4099) normal; attrs: axis=-1
    lengths up to 1,024 pass, 1,025 fails (x axis 1)
    optest repro mine/softmax/float32/output/long-axis-4099 --backend 'my kernels.py' --seed 3
"""
    assert expected in summary(mixed())


def test_the_terminal_says_what_was_not_checked():
    expected = """\
mine on cpu: 1 of 7 checks passed, 2 failed, 1 crashed, 1 known, 1 unsupported, 1 not run; 2 ops, 41 cases
  convention in 3 cases: flushed subnormals
sim on CUDA simulator: 2 of 2 checks passed (1 in part); 1 op, 39 cases
  11 cases left out, past the backend's limits (4,096 elements)
  2 generated cases dropped, outside the op's domain or turned off
  7 elements undecided, beside 900 checked
warning: 1 check did not run (mine/clip/float64/output): interrupted
FAILED: 3 passed, 2 failed, 1 crashed, 1 known, 1 unsupported, 1 not run
"""
    assert summary(mixed()).endswith(expected)


def test_the_terminal_caps_failures_and_shows_each_backend():
    many = [record(f"a/op{number}/float32/output", "failed", ["c"]) for number in range(40)]
    text = summary(results(*many, record("z/op/float32/output", "failed", ["c"])))
    assert text.count("optest repro") == terminal.MAX_CAUSES
    assert "optest repro z/op" in text
    assert text.partition("41 causes, the most harmful first")[2].count("values outside") == 41


def test_a_spec_error_is_said_once():
    spoilt = [record(f"mine/clip/{dtype}/output", "spec_error", message="a.yaml:3: bad") for dtype in ("int8", "bool")]
    assert summary(results(*spoilt, errors=["a.yaml:3: bad"])).count("a.yaml:3: bad") == 1


def test_text_cannot_drive_the_terminal():
    text = summary(awkward(), Terminal())
    assert "\x1b[1m" in text
    assert not any(code in text for code in ("\x1b[2J", "\x00", "\r"))
    assert r"\x1b[2J\x00" in text
    assert "[red]x[/red]" in text


def test_markdown_has_totals_failures_and_notes():
    text = markdown.render(mixed())
    assert "| mine | cpu | 1 of 7 (14.2%) | 2 | 1 | 1 | 1 | 1 | 0 |" in text
    assert "| sim | CUDA simulator | 2 of 2 (100%), 1 in part |" in text
    assert "optest repro mine/softmax/float32/output/long-axis-4099" in text
    assert "- sim: 7 elements undecided" in text


def test_text_is_never_markdown():
    html = MarkdownIt().enable("table").render(markdown.render(awkward()))
    assert not any(tag in html for tag in ("<img", "<script", "<b>", "<a ", "<em>", "<h1>"))
    assert "<td>a|b</td>" in html
    assert html.count("<code>") == 1
    assert "&lt;b&gt;third&lt;/b&gt;" in html


def test_junit_passes_only_what_passed(tmp_path):
    root = junit_tree(mixed(), tmp_path)
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["9", "2", "2", "2"]
    assert [suite.get("tests") for suite in root] == ["7", "2"]
    assert "optest repro" in root.find(".//failure").text
    assert "CUDA simulator" in root.find("testsuite[@name='sim']//system-out").text


def test_junit_holds_control_characters_and_errors(tmp_path):
    root = junit_tree(awkward(), tmp_path)
    assert r"]]> \x1b[2J\x00" in root.find(".//failure").text
    assert root.find("testsuite[@name='optest']").get("errors") == "1"


def test_junit_of_an_empty_run_is_not_green(tmp_path):
    assert junit_tree(results(), tmp_path).get("errors") == "1"


def test_the_last_screen_lists_the_causes_by_harm():
    screen = summary(ten_causes()).splitlines()[-24:]
    listed = screen[screen.index("10 causes, the most harmful first:") + 1 :][:10]
    assert listed[0] == "  ordinary values  silu forward and backward: values outside the budget"
    assert listed[8].startswith("  empty tensor     abs, acos, add, asin forward and backward: raises ValueError: abs")
    assert "\n1. **ordinary values** mine: silu forward" in markdown.render(ten_causes())


def test_every_format_gives_a_pass_its_terms(tmp_path):
    terms = {"requires": "d == 64", "precision": "compute in bfloat16", "device": "Triton interpreter"}
    found = results(
        record(smallest_error_caught=0.004, **terms),
        record("mine/relu/float32/output", smallest_error_caught=2e-7, **terms),
        options={"case": "square"},
    )
    for text in (summary(found), markdown.render(found), "".join(junit_tree(found, tmp_path).itertext())):
        for expected in ("caught an error of 0.4% in float32", "narrowed to the cases that match", *terms.values()):
            assert expected in text
        assert "100%" not in text
    assert "0.4% in float32 (clip)" in summary(found)


def test_the_reason_for_many_dropped_cases_is_shown():
    def dropping(cases):
        return summary(results(record(cases_run=90, cases_dropped=cases, dropped={"ValueError: odd": cases})))

    assert "clip: 43 dropped for ValueError: odd" in dropping(43)
    assert "ValueError" not in dropping(2)
