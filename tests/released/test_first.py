"""What users wrote and stored with the first release still works. The files in `first` are never edited."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from optest.cases.plan import Plan
from optest.report import files
from optest.spec import catalogue

FIRST = Path(__file__).parent / "first"


@pytest.fixture
def stored(project):
    shutil.copytree(FIRST, project.folder, dirs_exist_ok=True)
    return project


def test_the_spec_runs_and_its_known_failures_still_cover_their_cases(stored):
    ran = stored.run("scaled_sum.yaml", "-b", "kernels.py", "--known", "known.yaml")
    failures = {each["id"]: each for record in ran.records.values() for each in record["failures"]}
    then = [each.id for record in files.read(FIRST).results for each in record.failures]
    assert len(then) > 2
    assert all(failures[name]["known"] for name in then)
    assert all("/search-" in name for name in failures.keys() - then)
    assert "warning" not in ran.output


def test_the_results_open_whole(stored):
    stated = json.loads((FIRST / "results.json").read_text())
    read = json.loads(msgspec.json.encode(files.read(FIRST)))
    assert read["environment"] == stated["environment"]
    assert all(old.items() <= new.items() for old, new in zip(stated["results"], read["results"], strict=True))
    ran = stored.finish(stored.start("optest", "report", "results.json"))
    assert (ran.status, ran.statuses["mine/scaled_sum/float32/output"]) == (1, "failed")


def test_the_program_runs(stored):
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("line", (FIRST / "case_ids.txt").read_text().splitlines(), ids=lambda line: line.split()[0])
def test_case_ids_are_still_run(line):
    check, *names = line.split()
    op, dtype, kind = check.split("/")
    assert set(names) <= {recipe.name for recipe in Plan(catalogue.find(op), dtype, kind).corners()}
