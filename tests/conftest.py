import sys

import pytest

from optest.backend import discovery
from tests.project import Project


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
