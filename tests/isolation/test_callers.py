"""What the calling process must do to use workers, and what it pays when it uses none."""

import subprocess
import sys

import pytest

from tests.project import WITHOUT_FORK

PLAIN_DATA = {"optest.isolation", "optest.isolation.messages", "optest.isolation.current_case"}
LIST_MODULES = """
import atexit, pathlib
atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
"""


@pytest.fixture(autouse=True)
def double(project):
    project.spec("double")
    project.backend(double="pass", extra="import atexit; atexit.register(Path('exited').touch)")


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_script_needs_no_main_guard_and_its_output_is_its_own(project, each_start_method):
    project.backend("loud", double="print('noise'); os.write(1, b'more')")
    text = """
        import multiprocessing, optest
        print("once")
        assert optest.run("double", ["mine.py", "loud.py"], checks="output")
        assert multiprocessing.get_start_method(allow_none=True) is None
    """
    done = python(project.write("script.py", text))
    assert done.stdout == "once\n"
    assert "noise\nmore" in done.stderr
    assert (project.folder / "exited").exists()


def test_a_run_inside_an_xdist_worker(project, each_start_method):
    project.write("test_it.py", "import optest\ndef test(): assert optest.run('double', 'mine.py', checks='output')")
    ran = project.pytest("test_it.py", "--dist=load", "--tx=popen")
    assert ran.status == 0, ran.output


def assert_no_process_code_was_imported(project):
    modules = (project.folder / "modules").read_text().split()
    assert "optest.harness.check" in modules
    assert {name for name in modules if name.startswith("optest.isolation")} <= PLAIN_DATA


def test_a_run_of_objects_imports_no_process_code(project):
    run = "import optest, mine\nassert optest.run('double', mine.backend, checks='output')"
    python("-c", WITHOUT_FORK + LIST_MODULES + run)
    assert_no_process_code_was_imported(project)


def test_pytest_and_op_test_import_no_process_code(project):
    text = """
        import numpy as np, optest
        class TestDouble(optest.OpTest):
            def setUp(self):
                self.op_type = "double"
                self.inputs = {"x": np.ones(2, np.float32)}
                self.outputs = {"out": np.full(2, 2, np.float32)}
            def test_output(self):
                self.check_output()
    """
    project.write("test_it.py", text)
    arguments = ["specs", "test_it.py", "--optest-backend=mine.py", "--optest-check=output"]
    done = python("-c", WITHOUT_FORK + LIST_MODULES + f"import pytest\nsys.exit(pytest.main({arguments}))")
    assert "2 passed" in done.stdout
    assert_no_process_code_was_imported(project)
