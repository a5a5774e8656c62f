import re
from xml.etree import ElementTree

import pytest

from optest.runner.plan import in_shard
from tests.project import SPEC

OPTIONS = ("--optest-backend=mine.py", "--optest-check=output", "--optest-report=reports")


def test_an_unrelated_project_is_unchanged(project):
    project.write("config/app.yaml", "name: app\ninputs: [a]\n")
    project.write("config/template.yaml", "{{ not yaml")
    project.write(
        "test_other.py",
        """
        import sys
        def test_imports():
            assert not {"numpy", "msgspec", "click", "optest.runner"} & sys.modules.keys()
        """,
    )
    before = sorted(project.folder.rglob("*"))
    loaded, blocked = (project.pytest("-qq", *more, PYTHONDONTWRITEBYTECODE="1") for more in ([], ["-p", "no:optest"]))
    assert (loaded.status, loaded.output) == (0, blocked.output)
    assert sorted(project.folder.rglob("*")) == before


LOOKALIKES = {
    "tests/pipeline.yaml": "inputs: [reads.fq]\nreference: hg38.fa\n",
    "tests/step.yml": "op: resize\ninputs: {image: cat.png}\n",
    "tests/empty.yaml": "",
}


@pytest.fixture
def stranger(project):
    for name, text in LOOKALIKES.items():
        project.write(name, text)
    project.write("tests/test_other.py", "def test_other(): pass")
    return project


@pytest.mark.parametrize("arguments", [["tests"], pytest.param(["-n", "1"], marks=pytest.mark.slow)])
def test_a_file_that_only_resembles_a_spec_is_a_note(stranger, arguments):
    ran = stranger.pytest("-W", "error", *arguments)
    assert (ran.status, "1 passed in" in ran.output) == (0, True), ran.output
    noted = re.findall(r"no valid spec: (\S+):\d+: ", ran.output)
    assert noted == ["tests/pipeline.yaml", "tests/step.yml"]


@pytest.mark.parametrize(
    ("files", "arguments", "collected"),
    [
        ({"tests/ours.yaml": SPEC.format(op="ours", dtypes="float32")}, [], ["ours.yaml"]),
        ({"specs/bad.yaml": LOOKALIKES["tests/step.yml"]}, [], ["bad.yaml"]),
        ({}, ["tests/step.yml"], ["step.yml"]),
        ({}, ["--optest-seed=0"], ["empty.yaml", "pipeline.yaml", "step.yml"]),
        ({"pyproject.toml": "[tool.optest]"}, [], ["empty.yaml", "pipeline.yaml", "step.yml"]),
        (
            {"tests/ours.yaml": SPEC.format(op="ours", dtypes="float32")},
            ["tests"],
            ["empty.yaml", "ours.yaml", "pipeline.yaml", "step.yml"],
        ),
    ],
)
def test_a_valid_spec_is_collected_anywhere_and_a_bad_one_where_the_user_opted_in(
    stranger, files, arguments, collected
):
    for name, text in files.items():
        stranger.write(name, text)
    found = set()

    class Spy:
        def pytest_itemcollected(self, item):
            found.add(item.path.name)

    pytest.main(["--collect-only", "--import-mode=importlib", "-p", "no:cacheprovider", *arguments], [Spy()])
    assert sorted(found - {"test_other.py"}) == collected


def test_each_status_has_its_outcome_and_a_bad_spec_stops_nothing(project):
    for op in ("right", "wrong", "absent", "known", "warns", "exits"):
        project.spec(op)
    project.write("specs/bad.yaml", SPEC.format(op="bad", dtypes="float32").replace("grad:", "gard:"))
    project.write("specs/empty.yaml", "")
    project.write("specs/twin.yaml", SPEC.format(op="right", dtypes="float32"))
    project.write("known.yaml", "{cases: mine/known, kind: bug, fails_with: value, reason: It is off.}")
    project.backend(right="pass", wrong="return x", known="return 3 * x", warns="np.ones(1) / 0", exits="sys.exit()")
    ran = project.pytest(*OPTIONS, "--optest-known=known.yaml", "--junitxml=junit.xml", "-W", "error")
    assert ran.status == 2, ran.output
    tests = ElementTree.parse("junit.xml").iter("testcase")
    outcomes = {test.get("name"): [child.get("type", child.tag) for child in test] for test in tests}
    assert outcomes == {
        "mine/right/float32/output": [],
        "mine/warns/float32/output": [],
        "mine/wrong/float32/output": ["failure"],
        "mine/exits/float32/output": ["failure"],
        "mine/absent/float32/output": ["pytest.skip"],
        "mine/known/float32/output": ["pytest.xfail"],
        "bad-input-1": ["failure"],
    }
    places = [error.partition(" ")[0] for error in ran.results["errors"]]
    assert places == ["specs/bad.yaml:5:", "specs/empty.yaml:1:", "specs/twin.yaml:1:"]
    assert ran.statuses["mine/bad/any/output"] == "spec_error"
    assert "optest repro mine/wrong/float32/output/second --backend mine.py --spec specs/wrong.yaml" in ran.output
    assert "Traceback" not in ran.output


@pytest.mark.slow
def test_specs_of_which_nothing_was_checked_are_no_success(project):
    project.spec("absent")
    project.backend()
    project.write("test_other.py", "def test_other(): pass")
    ran = project.pytest("--optest-backend=mine.py")
    assert (ran.status, ran.results) == (5, {})
    assert "NOTHING WAS CHECKED" in ran.output
    deselected = project.pytest("--optest-backend=mine.py", "-k", "test_other")
    assert (deselected.status, "NOTHING" in deselected.output) == (0, False)


@pytest.mark.slow
def test_a_bad_backend_or_option_is_a_message(project):
    project.spec("double")
    for option, words in (
        ("--optest-backend=nunpy", "Did you mean 'numpy'?"),
        ("--optest-dtype=flot", "Unknown dtype"),
    ):
        ran = project.pytest(option)
        assert (ran.status, words in ran.output, "Traceback" in ran.output) == (2, True, False), ran.output


def test_a_dead_xdist_worker_is_a_crash_and_what_is_left_is_not_run(project):
    for op in ("a", "b", "c"):
        project.spec(op)
    project.backend(a="pass", b="os._exit(1)", c="pass")
    ran = project.pytest(*OPTIONS, "--dist=load", "--tx=popen", "--max-worker-restart=0")
    assert (ran.status, list(ran.statuses.values())) == (1, ["passed", "crashed", "not_run"]), ran.output
    assert ran.results["results"][1]["failures"][0]["id"] == "mine/b/float32/output/second"


def test_a_timeout_isolates_kernels_and_a_shard_takes_its_share(project, each_start_method):
    for op in ("a", "b", "c", "d"):
        project.spec(op)
    project.backend(**dict.fromkeys("abcd", "segfault()"))
    ran = project.pytest(*OPTIONS, "--optest-timeout=60", "--optest-shard=2/2")
    share = in_shard([f"{op}/float32/output" for op in "abcd"], (2, 2))
    assert (ran.status, ran.statuses) == (1, {f"mine/{name}": "crashed" for name in share}), ran.output
    split = ran.results["environment"]["split"]
    assert (split["held"], split["checks"][1], len(split["checks"][0])) == ([2], sorted(share), 4 - len(share))


def test_records_from_python_tests_join_the_report(project):
    project.spec("double")
    project.backend(double="pass")
    project.write(
        "pyproject.toml", "[tool.optest]\nbackends = 'mine.py'\nreport = 'reports'\nchecks = 'output'\nseed = 5"
    )
    project.write(
        "test_python.py",
        """
        from optest.api import session
        from optest.results import Record

        def test_submits():
            run = session.current()
            (backend,) = run.backends()
            assert run.settings.seed == 5
            for op in ("double", "no_spec"):
                run.submit(backend, Record(backend.name, op, "float32", "output", "passed", cases_run=1), ["case"])
        """,
    )
    ran = project.pytest("-n", "1")
    assert ran.status == 0, ran.output
    assert [(each["op"], each["cases_run"]) for each in ran.results["results"]] == [("double", 4), ("no_spec", 1)]
