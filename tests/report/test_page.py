"""The HTML report, in a real browser."""

import pytest

from optest.report import files
from optest.report.page import render
from optest.results import BackendInfo, Element, Evidence
from tests.report.samples import AWKWARD, catalogue, failure, mixed, record, results

MAX_PAGE_BYTES = 10_000_000
SOFTMAX = "mine/softmax/float32/output"


@pytest.fixture(scope="module")
def tab(chromium):
    return chromium.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens results as a page, and fails the test if it throws or asks for another file."""
    address = (tmp_path / "index.html").as_uri()
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.startswith(address) or faults.append(request.url),
    }

    def open_page(found, fragment=""):
        files.write(found, tmp_path)
        tab.goto(address + fragment)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def visible_checks(page):
    return page.locator(".family a:visible").evaluate_all("links => links.map(link => link.hash.slice(1))")


def focused(page):
    return page.evaluate("document.activeElement.hash")


def sheet(page, id):
    page.locator("#detail-title:visible").get_by_text(id, exact=True).wait_for()
    return page.inner_text("dialog")


def test_what_matters_comes_first(show):
    page = show(mixed())
    assert page.locator("section").evaluate_all("all => all.map(each => each.id)") == [
        *("summary", "failures", "environment", "matrix")
    ]
    mine, sim = page.locator(".card").all_text_contents()
    assert all(text in mine for text in ("1 of 7 checks passed", "1 unsupported", "1 not run", "flushed subnormals"))
    assert all(text in sim for text in ("1 passed in part", "11 cases left out", "7 elements undecided"))
    assert page.locator("#failures > .cause").count() == 2
    assert "NaN is lost" in page.text_content("#known")
    assert page.locator(".card .tag").count() == 1
    assert page.locator("thead .tag").count() == page.locator("thead").count()


def test_a_cause_opens_to_its_example_and_its_checks(show):
    cause = show(mixed()).locator("#failures > .cause").nth(1)
    cause.locator("summary").click()
    cause.locator(".map").wait_for()
    assert cause.locator("a").all_inner_texts() == ["softmax float32 forward", "softmax float64 forward"]


def test_a_link_opens_a_failure_in_full(show):
    page = show(mixed(), f"#{SOFTMAX}")
    text = sheet(page, SOFTMAX)
    for expected in ("outside the budget", "(16, 4099) normal", "2.4417e-04", "1,024 pass, 1,025 fails", "10 of 40"):
        assert expected in text
    assert page.locator("dialog .map rect").count() == 16 * 48
    page.click("dialog .repro button")
    page.get_by_text("Copied").wait_for()
    command = f"optest repro {SOFTMAX}/long-axis-4099 --backend 'my kernels.py' --seed 3"
    assert page.evaluate("navigator.clipboard.readText()") == command


def test_a_link_can_name_a_case(show):
    page = show(mixed(), "#mine/softmax/float64/output/long-axis-1025")
    assert page.locator("dialog details[open] strong").all_inner_texts() == ["long-axis-1025"]


def test_each_check_says_what_it_did_and_did_not_do(show):
    page = show(mixed(), "#no/such%/check")
    expected = {
        "mine/clip/float32/output": ["62% of the budget", "flushed subnormals (3 cases)"],
        "sim/clip/float32/output": ["passed in part", "at most 20%", "Left out", "Dropped", "CUDA simulator"],
        "sim/clip/float32/grad": ["7 elements, neither passed nor failed"],
        "mine/clip/float32/grad": ["unsupported", "no backward"],
        "mine/clip/float16/output": ["bug: NaN is lost"],
    }
    for id, texts in expected.items():
        page.click(f".family a[href='#{id}']")
        assert [text for text in texts if text not in sheet(page, id)] == []
        page.click("[data-close]")


@pytest.mark.parametrize(("used", "shown"), [(0.2, False), (31.0, True)])
def test_a_failed_check_shows_its_budget_only_where_that_is_why(show, used, shown):
    failed = record(status="failed", failing=["a"], budget_used=used)
    assert ("Budget used" in sheet(show(results(failed), f"#{failed.id}"), failed.id)) == shown


def test_search_and_filters(show):
    page = show(mixed())
    page.keyboard.press("/")
    page.keyboard.type("NN soft")
    assert {id.split("/")[1] for id in visible_checks(page)} == {"softmax"}
    page.fill("[name=search]", "")
    page.select_option("[name=kind]", label="needs attention (4)")
    assert page.inner_text("#shown") == "4 of 9 checks"
    page.select_option("[name=dtype]", label="float32")
    page.select_option("[name=check]", label="forward")
    assert visible_checks(page) == [SOFTMAX]
    page.select_option("[name=kind]", "")
    page.select_option("[name=backend]", label="sim")
    assert visible_checks(page) == ["sim/clip/float32/output"]


def test_the_keyboard_is_enough(show):
    page = show(mixed())
    page.focus(".legend summary")
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert focused(page) == "#mine/clip/float64/output"
    for _ in range(2):
        page.keyboard.press("Enter")
        assert "interrupted" in sheet(page, "mine/clip/float64/output")
        page.keyboard.press("Escape")
        page.wait_for_function("location.hash === ''")
        assert focused(page) == "#mine/clip/float64/output"


def test_statuses_differ_without_colour_and_the_theme_turns(show):
    page = show(mixed())
    symbols = page.locator(".legend .mark").evaluate_all("all => all.map(m => getComputedStyle(m, '::before').content)")
    assert len(set(symbols)) == len(symbols) == 8
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(red) > 200
    page.click("#theme")
    assert page.evaluate(red) < 50


def test_names_and_messages_stay_text(show):
    name = "<img src=x onerror='document.title=1'>\"#%?+ 文"
    id = f"{name}/{name}/{name}/output"
    evidence = Evidence(name, [], 1, [Element([], name, name, inputs=name)], ["9"])
    wrong = failure(f"{id}/{name}", name, AWKWARD, inputs=AWKWARD, evidence=evidence)
    notes = {"family": name, "message": AWKWARD, "conventions": {name: 1}, "lengths": {name: [(1, True), (2, False)]}}
    info = BackendInfo(name, name, {name: name}, name)
    found = results(
        record(id, "failed", failures=[wrong], **notes), errors=[AWKWARD], command=name, backends={name: info}
    )
    page = show(found)
    page.click(".family a")
    assert AWKWARD.replace("\x1b", r"\x1b").replace("\x00", r"\x00") in sheet(page, id)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.title() == f"Conformance report: {name}"


def test_an_empty_run_is_no_success(show):
    assert show(results()).inner_text(".verdict.bad") == "NOTHING WAS CHECKED"


def test_the_whole_catalogue_on_eight_backends_fits(show, tmp_path):
    found = catalogue()
    last = next(each for each in reversed(found.results) if each.failures)
    page = show(found, f"#{last.id}")
    assert (tmp_path / "index.html").stat().st_size < MAX_PAGE_BYTES
    assert page.locator(".family a").count() == 156 * 8 * 8
    assert f"optest repro {last.id}/" in sheet(page, last.id)


def test_a_page_that_cannot_hold_everything_says_so():
    ids = [f"mine/op{number}/float32/output" for number in range(1000)]
    records = [record(id, "failed", failures=[failure(f"{id}/a", message="<" * 5000)]) for id in ids]
    html = render(results(*records))
    assert len(html.encode()) < MAX_PAGE_BYTES
    assert "this page omits the details of" in html
    assert "600 more causes not listed" in html
