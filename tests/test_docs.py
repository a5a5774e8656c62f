"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import unittest
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from optest import Backend, run
from optest.api import session
from optest.harness.check import lint
from optest.harness.settings import Settings
from optest.spec.loader import load_spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def examples(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, language))
        if language != "yaml" or text.startswith("op:")
    ]


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_spec_is_valid(text, tmp_path):
    (tmp_path / "op.yaml").write_text(text)
    assert lint(load_spec(tmp_path / "op.yaml"), Settings()) == []


@pytest.mark.parametrize("text", examples("python"))
def test_python_runs(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(session, "providers", session.providers[:1])
    for module in re.findall(r"^import (\w+)", text, re.MULTILINE):
        pytest.importorskip(module)
    names = {"__name__": "example"}
    exec(text, names)
    for value in names.values():
        if isinstance(value, type) and issubclass(value, unittest.TestCase):
            assert unittest.defaultTestLoader.loadTestsFromTestCase(value).run(unittest.TestResult()).wasSuccessful()
    backend = names.get("backend")
    if isinstance(backend, Backend) and "relu" in text:
        assert run("relu", backend)


def test_the_readme_leads_from_a_wrong_kernel_to_its_smallest_case(tmp_path):
    readme = PAGES[0]
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs" / "row_softmax.yaml").write_text(blocks(readme, "yaml")[0])
    (tmp_path / "mine.py").write_text(blocks(readme, "python")[1])
    check, repro = next(text for text in blocks(readme, "sh") if "optest repro" in text).splitlines()
    first, second = (
        subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=tmp_path, capture_output=True, text=True)
        for line in (check, repro)
    )
    assert (first.returncode, second.returncode) == (1, 1)
    assert repro in first.stdout
    assert "1,024 passes, 1,025 fails" in second.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    inlines = [
        child for token in MarkdownIt().enable("table").parse(page.read_text()) for child in token.children or ()
    ]
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inlines)):
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link
