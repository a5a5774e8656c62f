"""What a reader does with the page, in two browsers, on a desktop and on a phone."""

import pytest

from optest.report import files
from optest.report.merge import merge
from optest.results import REASONS, BackendInfo, Element, Evidence, Split
from tests.report.browsers import DESKTOP, PHONE
from tests.report.samples import evidence, failure, mixed, record, results, ten_causes

pytestmark = pytest.mark.slow

SOFTMAX = "mine/softmax/float32/output"


def failing(*failures, id=SOFTMAX, status="failed", **fields):
    return results(record(id, status, failures=list(failures), **fields))


def shown_checks(page):
    return page.js("[...document.querySelectorAll('.family a:not([hidden])')].map(link => link.hash.slice(1))")


def search(page, text):
    page.js("document.querySelector('[name=search]').select()")
    page.js("document.querySelector('[name=search]').focus()")
    page.type(text)


def test_ten_causes_fit_the_first_screen_with_the_harmful_on_top(show, screen):
    page = show(ten_causes())
    assert page.texts("#failures .class") == [
        *("ordinary values", "ordinary values", "size", "size", "layout", "attr"),
        *("magnitude", "NaN or inf", "empty tensor", "bad arguments"),
    ]
    assert page.on_screen(f"[data-cause='{9 if screen == DESKTOP else 1}']")


def test_the_plainest_case_leads_and_has_the_map(show):
    special = failure(f"{SOFTMAX}/special-values", "nan", evidence=evidence())
    plain = failure(f"{SOFTMAX}/plain", evidence=evidence())
    page = show(failing(special, plain), f"#{SOFTMAX}")
    assert page.texts("dialog .cause[open] strong") == ["plain"]
    assert page.count("dialog .map") == 1
    page.wait("document.querySelector('#failures .repro')")
    assert "/plain " in page.js("document.querySelector('#failures .repro').textContent")


def test_the_search_is_drawn_as_size_against_size(show, screen):
    lengths = (1, 16, 128, 129, 4096)
    tried = [({"k": 1 + m % 3, "m": m, "n": n}, m <= 128 or n <= 128) for m in lengths for n in lengths]
    page = show(failing(failure(f"{SOFTMAX}/a", needs="size"), sizes_tried=tried), f"#{SOFTMAX}")

    def places(kind):
        return page.js(f"[...document.querySelectorAll('dialog .plot .{kind}')].map(each => each.getBBox().x)")

    assert page.count("dialog .plot[aria-label='Cases by m and n']") == 1
    assert (len(places("passed")), len(places("failed"))) == (21, 4)
    assert min(places("failed")) > sorted(places("passed"))[10]
    assert page.box("dialog .plot")["right"] <= screen[0]
    page.choose("dialog select", "k")
    assert page.count("dialog .plot[aria-label='Cases by k and n']") == 1


@pytest.mark.parametrize(("reason", "needs"), [("value", "layout"), ("dtype", "ordinary"), ("dtype", "")])
def test_a_fault_that_no_size_provokes_shows_no_sizes(show, reason, needs):
    wrong = failure(f"{SOFTMAX}/a", reason, needs=needs)
    page = show(failing(wrong, lengths={"n": [(0, False), (8, True), (9, False)]}), f"#{SOFTMAX}")
    assert page.count(".plot") == 0
    assert "lengths" not in page.texts("dialog")[0]


def test_sampled_elements_are_not_drawn_as_all(show):
    sample = evidence()
    sample.wrong, sample.sampled = 6, True
    page = show(failing(failure(f"{SOFTMAX}/a", evidence=sample)), f"#{SOFTMAX}")
    assert page.count(".map, .values .meter") == 0
    assert "6 of those are wrong. Any of the others may be wrong too." in page.texts("dialog")[0]


def test_a_check_opens_with_its_first_failure_in_view(show):
    reach = {"most_elements": 9, "largest_sizes": {f"axis{n}": 65539 for n in range(9)}, "dropped": {"why " * 50: 3}}
    scalar = Evidence("output", [], 1, [Element([], "1", "2")], ["9"])
    page = show(failing(failure(f"{SOFTMAX}/a", needs="attr", evidence=scalar), **reach), f"#{SOFTMAX}")
    assert page.on_screen("dialog .case pre")
    assert page.texts("dialog .class, dialog .values tr") == ["attr", "got expected", "1 2"]
    assert page.count(".map") == 0
    page.click(".reach summary")
    assert "axis8=65,539" in page.texts(".reach")[0]


def test_a_case_that_was_shrunk_shows_its_smallest_form(show):
    page = show(failing(failure(f"{SOFTMAX}/a", smallest="smallest: x float32 (1, 1025)")), f"#{SOFTMAX}")
    assert "smallest: x float32 (1, 1025)" in page.texts("dialog pre")[0]


def test_a_wrong_element_of_a_ragged_tensor_has_its_sequence(show):
    ragged = Evidence(
        "output", [9], 2, [Element([0], "1", "2", sequence=0, row=0), Element([7], "3", "4", sequence=2, row=1)]
    )
    page = show(failing(failure(f"{SOFTMAX}/a", evidence=ragged)), f"#{SOFTMAX}")
    assert page.texts("dialog .values tr") == ["index sequence got expected", "[0] 0, row 0 1 2", "[7] 2, row 1 3 4"]


@pytest.mark.parametrize("reason", ["bias", "precision", "aliased"])
def test_a_failure_with_no_wrong_element_says_what_is_wrong(show, reason):
    page = show(failing(failure(f"{SOFTMAX}/a", reason, "the finding"), cases_run=3), f"#{SOFTMAX}")
    (case,) = page.texts("dialog .cause")
    assert all(text in case for text in (REASONS[reason], "the finding", "optest repro"))
    assert ("taken together" in case) == (reason != "aliased")
    assert page.count("figure") == 0


def test_a_link_keeps_the_filters_the_search_and_the_theme(show):
    page = show(mixed())
    search(page, "clip")
    page.choose("[name=backend]", "sim")
    page.choose("[name=check]", "backward")
    page.click("#theme")
    page.click(".family a:not([hidden])")
    page.wait("document.querySelector('dialog').open")
    page.click("[data-close]")
    page.wait("!location.hash")
    address, theme = page.js("[location.href, document.documentElement.dataset.theme]")
    page.go("about:blank")
    page.go(address)
    assert shown_checks(page) == ["sim/clip/float32/grad"]
    assert page.js("document.querySelector('[name=search]').value") == "clip"
    assert page.js("document.documentElement.dataset.theme") == theme is not None


def test_a_filter_from_another_report_is_ignored(show):
    assert len(shown_checks(show(mixed(), "?backend=other&theme=plaid"))) == 9


@pytest.mark.parametrize("case", ["case-30", "case-70"])
def test_a_link_to_a_case_shows_it_below_a_close_button(show, case):
    many = results(record(SOFTMAX, "failed", [f"case-{number}" for number in range(80)]))
    page = show(many, f"#{SOFTMAX}/{case}")
    assert page.texts("dialog .cause[open] strong") == [case]
    assert page.js("document.querySelector('dialog').scrollTop") > 0
    assert page.on_screen("dialog .cause[open] strong")
    assert page.on_screen("[data-close]")


def test_a_link_to_an_absent_case_opens_no_other(show):
    page = show(mixed(), f"#{SOFTMAX}/no-such-case")
    assert page.count("dialog .cause[open]") == 0
    assert "does not hold the case no-such-case" in page.texts("#absent")[0]


@pytest.mark.parametrize("screen", [DESKTOP])  # On a phone the panel fills the screen.
def test_only_a_press_outside_the_panel_closes_it(show):
    page = show(mixed(), f"#{SOFTMAX}")
    box = page.box("#detail-title")
    page.drag((box["right"] - 5, box["y"] + 8), (20, 300))
    assert page.js("document.querySelector('dialog').open")
    page.drag((20, 300), (20, 300))
    assert not page.js("document.querySelector('dialog').open")


@pytest.mark.parametrize(("screen", "backends"), [(PHONE, 3), ((800, 800), 8), (DESKTOP, 8)])
def test_every_backend_is_in_view_with_its_op(show, screen, backends):
    dtypes = ("float16", "bfloat16", "float32", "float64")
    ids = [f"backend_{number}/clip/{dtype}/output" for number in range(backends) for dtype in dtypes]
    page = show(results(*map(record, ids)))
    page.reveal(".family")
    page.reveal(".family tbody")
    assert page.js("document.documentElement.scrollWidth") <= screen[0]
    assert page.on_screen(".family .op")
    assert all(page.on_screen(f".family a[href='#{id}']") for id in ids[3::4])


def test_the_filter_counts_as_the_headline_does(show):
    page = show(mixed())
    counts = [part.split(" ", 1) for part in page.texts(".verdict")[0].removeprefix("FAILED: ").split(", ")]
    assert ["3", "passed"] in counts
    for count, label in counts:
        page.choose("[name=kind]", f"{label} ({count})")
        assert page.texts("#shown") == [f"{count} of 9 checks"]


def test_search_finds_a_backend_a_dtype_and_a_pasted_id(show):
    found = mixed()
    found.results.append(record("mine/clip/bfloat16/output"))
    page = show(found)
    search(page, "sim backward")
    assert shown_checks(page) == ["sim/clip/float32/grad"]
    search(page, "float16")
    assert shown_checks(page) == ["mine/clip/float16/output"]
    search(page, f"repro {SOFTMAX}/long-axis-4099 --seed 3")
    assert shown_checks(page) == [SOFTMAX]
    page.enter()
    page.wait("document.querySelector('dialog').open")
    assert page.texts("dialog .cause[open] strong") == ["long-axis-4099"]


def test_a_search_that_finds_nothing_says_so_and_can_be_cleared(show):
    page = show(mixed())
    assert page.texts("#no-match") == []
    search(page, "zz")
    assert page.texts("#no-match") == ["No check matches. Clear the filters"]
    page.click("#no-match button")
    page.wait("!location.search")
    assert len(shown_checks(page)) == 9


def test_known_and_passed_in_part_are_explained(show):
    page = show(mixed(), "#sim/clip/float32/output")
    assert "the kernel declined some" in page.texts("dialog")[0]
    page.click("[data-close]")
    page.click(".legend summary .muted")
    assert "known Cases fail, and a known-failures file expects each of them" in page.texts(".legend dl")[0]


def test_a_stale_entry_is_called_stale_and_has_no_repro(show):
    stale = failure(f"{SOFTMAX}/a", "unexpected_pass", "no case that known.yaml:3 names fails", stale="known.yaml:3")
    page = show(failing(stale, cases_run=9), f"#{SOFTMAX}")
    assert page.texts("#failures .class") == page.texts("dialog .cause strong") == ["stale entry"]
    assert "failing" not in page.texts("dialog")[0]
    assert page.count(".repro") == 0


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"known": "bug: lost (https://example.org/1)"}, ["https://example.org/1"]),
        ({"known": "bug: lost", "links": ["https://example.org/2", "javascript:alert(1)"]}, ["https://example.org/2"]),
    ],
)
def test_an_entry_s_link_is_a_link(show, fields, expected):
    page = show(failing(failure(f"{SOFTMAX}/a", **fields), status="known"), f"#{SOFTMAX}")
    assert page.js("[...document.querySelectorAll('dialog .entry a')].map(link => link.href)") == expected


def test_a_verdict_comes_with_its_terms(show):
    terms = {"requires": "d % 16 == 0", "precision": "compute in bfloat16", "smallest_error_caught": 0.004}
    page = show(results(record(**terms)))
    page.reveal(".family")
    assert page.texts(".family td") == ["f320.4% requires d % 16 == 0 compute in bfloat16"]
    page.click(".family a")
    page.wait("document.querySelector('dialog').open")
    panel = page.texts("dialog")[0]
    assert all(text in panel for text in ("would have caught an error of 0.4%", "d % 16 == 0", "compute in bfloat16"))


def on(device, *ids):
    return results(*map(record, ids), backends={"mine": BackendInfo("mine.py", device)})


@pytest.mark.parametrize(("device", "word"), [("CUDA simulator", "simulator"), ("Triton interpreter", "interpreter")])
def test_a_stand_in_beside_a_device_is_marked(show, screen, device, word):
    page = show(merge([on(device, SOFTMAX), on("H100", SOFTMAX)]))
    assert page.texts(".card h2") == [f"mine@{device} {word}", "mine@H100"]
    page.reveal(".family")
    labels = page.js("[...document.querySelectorAll('td')].map(cell => getComputedStyle(cell, '::before').content)")
    marked = [word in label or "stand-in" in label for label in labels]
    assert marked == [True, False] if screen == PHONE else page.texts("thead .tag") == [word]


def test_a_backend_that_ran_partly_on_a_simulator_says_where(show):
    page = show(merge([on("simulator", SOFTMAX), on("H100", "mine/clip/float32/output")]))
    assert page.texts(".card .tag") == ["partly simulator"]
    page.reveal(".family")
    assert page.texts(".family td") == ["f32 on H100", "f32 on simulator"]


def test_a_card_counts_the_checks_of_a_missing_shard(show):
    split = Split([["clip/float32/output"], ["clip/float32/grad", "relu/float32/output"]], [1])
    (card,) = show(merge([results(record(), shards=[(1, 2)], split=split)])).texts(".card")
    assert all(text in card for text in ("33.3%", "1 of 3 checks passed", "2/2 is missing: 2 checks", "0 of 2 ops"))


def test_a_narrowed_run_claims_no_share(show):
    page = show(results(record(), options={"case": "no_bounds"}))
    assert page.texts(".verdict") == ["OK: 1 passed; narrowed to the cases that match 'no_bounds'"]
    assert not any(text in page.texts(".card")[0] for text in ("100%", "every check"))


def test_a_file_from_the_first_release_renders(show, request):
    old = files.read(request.config.rootpath / "tests/released/first/results.json")
    failed = next(each for each in old.results if each.failures)
    page = show(old, f"#{failed.id}")
    assert len(shown_checks(page)) == len(old.results)
    assert f"optest repro {failed.id}/" in page.texts("dialog")[0]
