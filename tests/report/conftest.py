import pytest

from optest.report import files
from tests.report.browsers import DESKTOP, PHONE, ChromiumTab, firefox, installed


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = installed("chromium", "chromium-browser", "google-chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    if request.param == "chromium":
        yield ChromiumTab(request.getfixturevalue("chromium").new_page())
    else:
        with firefox(tmp_path_factory.mktemp("profile")) as opened:
            yield opened


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def screen(request):
    return request.param


@pytest.fixture
def show(tab, screen, tmp_path):
    def open_page(found, suffix=""):
        files.write(found, tmp_path)
        tab.resize(*screen)
        tab.go((tmp_path / "index.html").as_uri() + suffix)
        return tab

    return open_page
