"""`optest report` and `optest diff`."""

from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

from optest.cli import main
from optest.report import files
from tests.report.samples import record, results


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {
        "1.json": results(record(), shards=[(1, 2)]),
        "2.json": results(record("mine/cast/float32/output"), shards=[(2, 2)]),
        "bad.json": results(record(status="failed", failing=["a"])),
    }
    for name, content in made.items():
        Path(name).write_bytes(msgspec.json.encode(content))


def optest(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_report_writes_every_format():
    assert optest("report 1.json 2.json --report out --markdown ci/a.md --junitxml ci/a.xml").exit_code == 0
    assert [each.op for each in files.read("out").results] == ["cast", "clip"]
    assert "2 of 2" in Path("ci/a.md").read_text()
    assert 'tests="2"' in Path("ci/a.xml").read_text()


def test_a_missing_shard_is_in_every_format():
    done = optest("report 1.json --report out --markdown a.md --junitxml a.xml")
    assert done.exit_code == 1
    for text in (done.output, *(Path(name).read_text() for name in ("out/index.html", "a.md", "a.xml"))):
        assert "Missing shard 2/2" in text


def test_the_default_folder_is_written_only_when_nothing_else_is_asked_for():
    done = optest("report bad.json --markdown -")
    assert done.stdout.startswith("## optest FAILED")
    assert "FAILED" in done.stderr
    assert not Path("reports").exists()
    assert optest("report bad.json").exit_code == 1
    assert Path("reports/index.html").exists()


@pytest.mark.parametrize("line", ["report 1.json no.json", "diff 1.json no.json", "report 1.json --markdown 1.json/no"])
def test_a_bad_path_is_a_usage_error(line):
    done = optest(line)
    assert done.exit_code == 2
    assert "Cannot " in done.output


@pytest.mark.parametrize(
    ("line", "status", "expected"),
    [
        ("diff 1.json bad.json", 1, "Regressions\n  mine/clip/float32/output: passed -> failed"),
        ("diff bad.json 1.json", 0, "Fixes\n  mine/clip/float32/output: failed -> passed"),
        ("diff 1.json 2.json", 0, "Lost coverage\n  mine/clip/float32/output: passed -> absent"),
        ("diff 1.json 2.json --fail-on-lost", 1, "lost coverage: 1"),
        ("diff bad.json bad.json", 0, "regressions: 0, fixes: 0, lost coverage: 0"),
    ],
)
def test_diff(line, status, expected):
    done = optest(line)
    assert done.exit_code == status
    assert expected in done.output
