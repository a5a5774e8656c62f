import os
import sys

import pytest

from optest.backend import discovery
from tests.project import WITHOUT_FORK, Project


@pytest.fixture(autouse=True)
def forget_backends_of_this_test(tmp_path_factory):
    """Loading a backend puts its folder on sys.path, where the next test would find this one's `mine.py`."""
    yield
    temporary = str(tmp_path_factory.getbasetemp())
    if any(folder.startswith(temporary) for folder in sys.path):
        sys.path[:] = [folder for folder in sys.path if not folder.startswith(temporary)]
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(temporary):
                del sys.modules[name]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(discovery, "_folders", set())
    return Project(folder)


@pytest.fixture(scope="session", params=["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def start_variables(request, tmp_path_factory):
    """The environment for each way to start workers. With spawn, no Python that has it has fcntl or os.fork."""
    if request.param == "fork":
        if sys.platform != "linux":
            pytest.skip("needs Linux")
        return {"OPTEST_START_METHOD": "fork"}
    folder = tmp_path_factory.mktemp("without-fork")
    (folder / "sitecustomize.py").write_text(WITHOUT_FORK)
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {"OPTEST_START_METHOD": "spawn", "PYTHONPATH": path}


@pytest.fixture
def each_start_method(start_variables, project, monkeypatch):
    """Runs a test once for each way to start workers, in this process and in the project's commands."""
    project.variables.update(start_variables)
    for name, value in start_variables.items():
        monkeypatch.setenv(name, value)
    if start_variables["OPTEST_START_METHOD"] == "spawn":
        monkeypatch.setitem(sys.modules, "fcntl", None)
        monkeypatch.delattr(os, "fork", raising=False)
