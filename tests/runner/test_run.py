from xml.etree import ElementTree

import msgspec
import pytest
from click.testing import CliRunner

import optest
from optest.backend.discovery import load_backend
from optest.cli import main
from optest.report.order import in_order
from optest.runner import machine, plan
from tests.project import SPEC


def mixed(project):
    for op in ("right", "wrong", "absent"):
        project.spec(op, "float16, float32")
    project.backend(right="pass", wrong="return x")
    project.backend("other", right="pass", wrong="pass")


@pytest.mark.slow
def test_records_are_the_same_serially_with_workers_in_shards_and_through_pytest(project):
    mixed(project)
    arguments = ["specs", "--backend", "mine.py", "--backend", "other.py", "--seed", "7"]
    whole = project.run(*arguments, "--junitxml", "out/junit.xml", "--markdown", "out/summary.md")
    assert whole.status == 1
    assert whole.statuses["mine/wrong/float32/output"] == "failed"
    assert whole.statuses["other/wrong/float32/output"] == "passed"
    assert whole.statuses["mine/absent/float32/output"] == "unsupported"
    assert len(ElementTree.parse("out/junit.xml").findall(".//testcase")) == len(whole.records) == 24
    assert "mine/wrong/float32/output/second" in (project.folder / "out/summary.md").read_text()
    assert (project.folder / "reports/index.html").exists()
    environment = whole.results["environment"]
    assert environment["backends"]["mine"] == {"source": "mine.py", "device": "cpu"}
    assert (environment["seed"], environment["spec_sources"]["right"]) == (7, "specs/right.yaml")

    assert project.run(*arguments, "-n", "2").results["results"] == whole.results["results"]

    backends = [load_backend("mine.py"), load_backend("other.py")]
    shards = [optest.run("specs", backends, seed=7, shard=f"{index}/3") for index in (1, 2, 3)]
    assert [each.results.environment.shards for each in shards] == [[(1, 3)], [(2, 3)], [(3, 3)]]
    together = in_order(record for each in shards for record in each.records)
    assert msgspec.json.decode(msgspec.json.encode(together)) == whole.results["results"]

    options = ["--optest-backend=mine.py", "--optest-backend=other.py", "--optest-seed=7", "--optest-report=reports"]
    for more in ([], ["-n", "2"]):
        ran = project.pytest("specs", *options, *more)
        assert (ran.status, ran.results["results"]) == (1, whole.results["results"]), ran.output
        assert {**ran.results["environment"], "command": "", "started": ""} == {
            **environment,
            "command": "",
            "started": "",
        }


def test_bad_input_stops_nothing_else(project):
    project.spec("good")
    project.write("specs/bad.yaml", SPEC.format(op="bad", dtypes="float32").replace("grad:", "gard:"))
    project.backend(good="pass", softmx="pass")
    project.backend(file="twin.py")
    backends = ["--backend=nunpy", "--backend=mine.py", "--backend=twin.py"]
    ran = project.run("specs", "clpi", *backends, "--check", "output", "--known", "missing.yaml")
    assert ran.status == 2
    assert ran.statuses == {"mine/bad/any/output": "spec_error", "mine/good/float32/output": "passed"}
    for words in (
        "specs/bad.yaml:5:",
        "Did you mean 'clip'?",
        "Did you mean 'numpy'?",
        "both called 'mine'",
        "missing.yaml",
    ):
        assert ran.output.count(words) == 1, words
    assert ran.results["warnings"] == ["mine has a kernel for 'softmx', which has no spec. Did you mean 'softmax'?"]
    assert "Traceback" not in ran.output


def test_workers_get_one_thread_the_device_and_a_gpu_each(project):
    project.spec("a")
    project.spec("b")
    note = "Path('gpu-' + os.environ['CUDA_VISIBLE_DEVICES']).write_text(seen()); both()"
    extra = """
        import threadpoolctl
        def seen():
            threads = max(each['num_threads'] for each in threadpoolctl.threadpool_info())
            return f"{os.environ['OPTEST_DEVICE']} {threads}"
        def both():
            while len(list(Path().glob('gpu-*'))) < 2:
                time.sleep(0.01)
    """
    project.backend(extra=extra, a=note, b=note)
    arguments = ["specs", "--backend", "mine.py", "--check", "output", "-n", "2", "--device", "cuda", "--timeout", "30"]
    ran = project.run(*arguments, CUDA_VISIBLE_DEVICES="4,6", OMP_NUM_THREADS=None, OPENBLAS_NUM_THREADS=None)
    assert ran.status == 0, ran.output
    assert {path.name: path.read_text() for path in project.folder.glob("gpu-*")} == {
        "gpu-4": "cuda 1",
        "gpu-6": "cuda 1",
    }


def test_a_named_gpu_and_a_stated_thread_count_are_left_alone(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    variables = machine.variables(1, 2, "cuda:1")
    assert not {"CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS"} & variables.keys()
    assert variables["MKL_NUM_THREADS"] == "4"


def test_shards_are_even_and_ignore_order():
    names = [f"op{number}/float32/{check}" for number in range(50) for check in ("output", "grad")]
    shards = [plan.in_shard(names, (index, 3)) for index in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(names)
    assert [len(shard) for shard in shards] == [34, 33, 33]
    assert plan.in_shard(reversed(names), (2, 3)) == shards[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "--dtype", "flaot32"], "Did you mean 'float32'?"),
        (["run", "--check", "gradient"], "Unknown check"),
        (["run", "--shard", "0/3"], "I from 1 to N"),
        (["run", "--shard", "4/3"], "I from 1 to N"),
        (["run", "--shard", "3"], "I from 1 to N"),
        (["run", "-n", "many"], "a whole number or auto"),
        (["run", "--seed", "-1"], "from 0 up"),
        (["run", "--timeout", "nan"], "seconds"),
        (["run", "--report", "a_file/below"], "Cannot write the report"),
        (["known", "nothing.json"], "Cannot read"),
        (["rnu"], "Did you mean 'run'?"),
    ],
)
def test_a_bad_option_is_one_message(project, arguments, words):
    project.write("a_file", "")
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, words in result.output) == (2, True), result.output


def doubler(name="mine", factor=2):
    backend = optest.Backend(name)
    backend.kernel("double")(lambda x: factor * x)
    return backend


def test_the_api_takes_objects_beside_files_and_writes_only_when_asked(project):
    project.spec("double")
    project.backend("from_file", double="pass")
    project.write("pyproject.toml", "[tool.optest]\nreport = 'out'\nchecks = 'output'")
    good = optest.run("double", doubler())
    assert good and (good.exit_status, good.failures) == (0, [])
    assert not (project.folder / "out").exists()
    bad = optest.run(["specs/double.yaml"], [doubler(factor=3), project.folder / "from_file.py"], report="there")
    assert not bad
    assert [(record.backend, record.status) for record in bad.records] == [("from_file", "passed"), ("mine", "failed")]
    assert bad.failures[0].id in repr(bad)
    assert (project.folder / "there/results.json").exists()


@pytest.mark.parametrize("options", [{"checks": "grad"}, {"dtypes": "int8"}, {"case": "no-such-case"}])
def test_a_run_that_checks_nothing_is_no_success(project, options):
    project.spec("double")
    assert optest.run("double", doubler(), **options).exit_status == 5


def test_a_glob_picks_cases(project):
    project.spec("double")
    outcome = optest.run("double", doubler(factor=3), case="[ft]*")
    assert [failure.id.rpartition("/")[2] for failure in outcome.failures] == ["first", "third"]


def test_progress_in_a_log_is_a_line_now_and_then(monkeypatch, capsys):
    from optest.cli import _progress

    times = iter([0, 1, 11, 12, 75])
    with monkeypatch.context() as patch:
        patch.setattr(_progress.time, "monotonic", lambda: next(times))
        progress = _progress.Progress()
        for _ in range(4):
            progress.show([], 1200, "a/b: case 7")
    assert capsys.readouterr().err.splitlines() == [
        f"[{at}] 0 of 1,200 checks done, 0 failing; a/b: case 7" for at in ("0:11", "1:15")
    ]
