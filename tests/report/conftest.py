import pytest

from tests.report.browsers import installed


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = installed("chromium", "chromium-browser", "google-chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable)
