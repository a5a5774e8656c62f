"""JUnit XML: one suite for each backend, one test for each check."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from optest.report.causes import describe, findings_of, plainness
from optest.report.files import export
from optest.report.order import in_order
from optest.report.status import NOTHING_CHECKED, exit_status, missing_shards
from optest.report.tally import caveats, device_of, tallies
from optest.report.text import STATUS_LABELS, clipped, counted, first_line, printable
from optest.results import Environment, Record, Results

# CI services refuse large files, and one fault fails many cases alike.
MAX_FAILURES = 10
SUMMARY_CHARACTERS = 300

_OUTCOMES = {
    "failed": "failure",
    "crashed": "error",
    "not_run": "error",
    "spec_error": "error",
    "known": "skipped",
    "unsupported": "skipped",
}


def write(results: Results, path: Path | str) -> None:
    root = ElementTree.Element("testsuites", name="optest")
    for tally in sorted(tallies(results), key=lambda tally: tally.backend):
        if tally.records:
            tests = (_test(results.environment, record, tally.narrowing) for record in in_order(tally.records))
            _suite(root, tally.backend, tests)
    problems = [*results.errors, *missing_shards(results)]
    if exit_status(results) == NOTHING_CHECKED:
        problems.append("Nothing was checked.")
    if problems:
        _suite(root, "optest", map(_problem, problems))
    _count(root)
    ElementTree.indent(root)
    export(Path(path), ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _element(tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.Element(tag, {key: printable(value) for key, value in attributes.items()})
    element.text = printable(text)
    return element


def _suite(root: ElementTree.Element, name: str, tests: Iterable[ElementTree.Element]) -> None:
    suite = _element("testsuite", name=name)
    suite.extend(list(tests))
    _count(suite)
    root.append(suite)


def _count(element: ElementTree.Element) -> None:
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))


def _problem(message: str) -> ElementTree.Element:
    summary = clipped(first_line(message), SUMMARY_CHARACTERS)
    test = _element("testcase", classname="optest", name=summary)
    test.append(_element("error", message, message=summary))
    return test


def _test(environment: Environment, record: Record, narrowing: str) -> ElementTree.Element:
    test = _element("testcase", classname=f"{record.backend}.{record.op}", name=record.id)
    if record.status in _OUTCOMES:
        findings = sorted(findings_of(record), key=plainness)
        texts = [describe(environment, finding) for finding in findings[:MAX_FAILURES]]
        if len(findings) > MAX_FAILURES:
            texts.append(f"results.json has {counted(len(findings) - MAX_FAILURES, 'more failing case')}.")
        why = (findings[0].failure.known or findings[0].failure.message) if findings else record.message
        summary = clipped(f"{STATUS_LABELS[record.status]}: {first_line(why)}".removesuffix(": "), SUMMARY_CHARACTERS)
        body = "\n\n".join(texts) or record.message
        test.append(_element(_OUTCOMES[record.status], body, type=record.status, message=summary))
    device = device_of(environment, record)
    if notes := list(filter(None, [device and f"device: {device}", narrowing, *caveats([record])])):
        test.append(_element("system-out", "\n".join(notes)))
    return test
