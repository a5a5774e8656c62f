import json
import os
from pathlib import Path

import pytest

from optest.errors import UsageError
from optest.report import files
from optest.report.order import in_order
from optest.report.status import exit_status
from tests.report.samples import failure, mixed, record, results

MINIMAL = """{"format": 1, "environment": {}, "results": [
  {"backend": "mine", "op": "clip", "dtype": "float32", "check": "output", "status": "failed",
   "cases_run": 41, "budget_used": 3.2e6,
   "failures": [{"id": "mine/clip/float32/output/special-values", "reason": "nan", "message": "..."}]}]}"""


def read_text(tmp_path, content):
    path = tmp_path / "given.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return files.read(path)


def test_results_come_back_in_canonical_order(tmp_path):
    files.write(mixed(), tmp_path / "new folder")
    found = files.read(tmp_path / "new folder")
    assert found.environment == mixed().environment
    assert found.results == in_order(mixed().results) != mixed().results
    assert sorted(path.name for path in (tmp_path / "new folder").iterdir()) == ["index.html", "results.json"]


def test_a_format_1_file_keeps_opening(tmp_path):
    found = files.read(Path(__file__).with_name("format-1.json"))
    files.write(found, tmp_path)
    softmax = next(each for each in found.results if each.id == "mine/softmax/float32/output")
    assert softmax.failures[0].evidence.worst[0].expected == "2.4417e-04"
    assert softmax.lengths["x axis 1"][2] == (1025, False)
    assert found.environment.backends["mine"].source == "my kernels.py"
    assert exit_status(found) == 1


def test_optional_fields_may_be_missing_and_unknown_ones_present(tmp_path):
    found = read_text(tmp_path, MINIMAL.replace('"op"', '"later": {"a": [1]}, "op"'))
    assert found.results[0].failures[0].reason == "nan"
    files.write(found, tmp_path)
    assert "special-values" in (tmp_path / "index.html").read_text()


def test_the_json_is_strict(tmp_path):
    files.write(results(record(budget_used=float("nan")), record("b/c/d/grad", budget_used=float("inf"))), tmp_path)
    written = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert [each["budget_used"] for each in written["results"]] == [None, None]


def test_text_that_utf8_cannot_hold_does_not_cost_the_report(tmp_path):
    broken = failure("mine/clip/float32/output/a", message="no file caf\udce9, 文件")
    files.write(results(record(status="failed", failures=[broken])), tmp_path)
    assert files.read(tmp_path).results[0].failures[0].message == "no file caf?, 文件"


def test_a_newer_format_is_refused_by_name(tmp_path):
    with pytest.raises(UsageError, match=r"given\.json has format 2, .* up to format 1"):
        read_text(tmp_path, '{"results": {"laid out": "otherwise"}, "format": 2}')


@pytest.mark.parametrize(
    "content", ["", "[]", "{}", MINIMAL[:90], MINIMAL.replace("failed", "fine"), "<html>", b'{"\xff": 1}']
)
def test_a_bad_file_gets_one_message(tmp_path, content):
    with pytest.raises(UsageError, match=r"given\.json is not an optest results file: .+"):
        read_text(tmp_path, content)


def test_paths_that_cannot_be_used_get_one_message(tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*results\.json: No such file"):
        files.read(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Cannot write the report to"):
        files.write(results(), tmp_path / "file")


def test_files_have_ordinary_permissions(tmp_path):
    previous = os.umask(0o022)
    try:
        files.write(results(), tmp_path)
    finally:
        os.umask(previous)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o644}


def test_an_interrupted_write_leaves_the_old_report_whole(tmp_path, monkeypatch):
    files.write(mixed(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def write_a_part(path, content):
        path.write_text(content[:10].decode())
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", write_a_part)
    with pytest.raises(KeyboardInterrupt):
        files.write(results(), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
