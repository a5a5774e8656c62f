import sys

import pytest

from optest.backend import discovery
from tests.runner.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(discovery, "_folders", set())
    return Project(folder)
