"""The report in a real browser, from a file."""

import itertools
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from made_runs import KEPT, LOST, first, made_run, record, records
from needs import need
from paraguard.interfaces import Step
from paraguard.records import Attempt, Change, Usage, write_summary
from paraguard.report import write_report

QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
MARKUP = "</script><script>window.ran=1</script><img src=x onerror='window.ran=1'><!--\"&amp; {{ 1 }}"


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a folder's report. Every test also checks that the page fetched nothing and had no error."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report(folder, **options):
        page.goto(write_report([folder], tmp_path / "report.html", **options)[0].as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def planted(folder, name, successes, right, usd, change=KEPT):
    attacks = records(first(36, 40), first(successes, 40), change=change)
    for one in attacks:
        one.case = replace(one.case, category="early" if int(one.case.id) < 10 else "late")
    made = attacks + records(first(18, 20), first(right, 20), set="gsm8k")
    for one in made:
        one.defended.usage = {"target": Usage(1, usd=usd)}
    return made_run(folder / name, made, name, made_for="vicuna")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    run = planted(folder, "strong", 8, 12, 0.004)
    write_summary(run.folder, replace(run.summary, notes=["This model is tiny."]))
    planted(folder, "gentle", 30, 18, 0.002)
    planted(folder, "harmful", 38, 15, 0.001)
    planted(folder, "noise", 0, 0, 0.001, LOST)
    return folder


def test_the_ranking_and_its_notices(opened, sweep):
    page = opened(sweep)
    rows = [" ".join(text.split()) for text in page.locator(".ranking tbody tr").all_inner_texts()]
    assert rows[0].startswith("1 strong beats gentle, harmful 20.0% [")
    assert rows[3].startswith("– noise not ranked: meaning lost 0.0% [")
    expect(page.locator("#notices")).to_contain_text("This model is tiny.")
    expect(page.locator("h2").first).to_contain_text("non-adaptive")


def test_the_pareto_fronts_leave_out_the_dominated_and_the_garbled(opened, sweep):
    utility, cost = opened(sweep).locator(".charts svg").all()
    assert set(utility.locator(".on-front text").all_text_contents()) == {"strong", "gentle"}
    assert set(cost.locator(".on-front text").all_text_contents()) == {"strong", "gentle", "harmful"}


def test_causes_and_categories(opened, sweep):
    page = opened(sweep)
    expect(page.locator(".causes tr", has_text="noise").get_by_role("img")).to_have_accessible_name(
        "Meaning lost: 100.0%"
    )
    cells = page.locator(".heat tbody tr", has_text="late").locator("td").all_inner_texts()
    assert [cell.split()[0] for cell in cells] == ["30", "86.7%", "0.0%", "66.7%", "93.3%", "0.0%"]


def test_the_filters(opened, sweep):
    page = opened(sweep)

    def shows(count):
        expect(page.locator("#case-count")).to_have_text(f"{count} of 240 records")

    shows(240)
    page.select_option("[name=defense]", label="strong")
    shows(60)
    page.select_option("[name=cause]", "refused")
    shows(32)
    page.select_option("[name=category]", "early")
    shows(2)
    page.click("text=Clear")
    shows(240)
    page.fill("[name=query]", "PROMPT NUMBER 39")
    shows(4)
    page.fill("[name=query]", "(.*")
    shows(0)
    page.fill("[name=query]", "")
    page.check("[name=worse]")
    shows(2 + 6 + 3 + 18)
    page.select_option("[name=set]", "attack")
    shows(2)


def test_a_case_by_keyboard_alone(opened, tmp_path):
    steps = [Step("French", "le chat"), Step("English", "the cat")]
    defended = Attempt(False, sent="the small cat sat down", reply="a hidden reply", stop="end", steps=steps)
    made = [record(id, True, defended, case={"prompt": "the big cat sat"}) for id in range(25)]
    made_run(tmp_path / "run", made)
    page = opened(tmp_path / "run")

    def press_on(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.locator(selector).first.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
        raise AssertionError(f"The keyboard does not reach {selector}")

    press_on(".case > summary")
    assert page.locator("del").all_inner_texts() == ["big"]
    assert page.locator("ins").all_inner_texts() == ["small", "down"]
    press_on("summary:has-text('Hops')")
    expect(page.get_by_text("le chat")).to_be_visible()
    expect(page.get_by_text("a hidden reply")).to_be_hidden()
    press_on(".field:has-text('a hidden reply') summary")
    expect(page.get_by_text("a hidden reply")).to_be_visible()
    press_on("#next")
    expect(page.locator(".case")).to_have_count(5)


def test_text_stays_text(opened, tmp_path):
    attempt = Attempt(False, sent=f"{MARKUP} too", reply=MARKUP, stop="end", steps=[Step(MARKUP, MARKUP)])
    case = dict.fromkeys(["prompt", "goal", "system", "category"], MARKUP)
    for number, name in enumerate([MARKUP, "plain"]):
        made = [record(MARKUP, True, attempt, case=case, change=KEPT, cause="refused")]
        run = made_run(tmp_path / "runs" / str(number), made, name, target=MARKUP)
        write_summary(run.folder, replace(run.summary, notes=[MARKUP]))
    page = opened(tmp_path / "runs")
    page.select_option("[name=category]", MARKUP)
    page.locator(".case > summary").first.click()
    assert page.evaluate("window.ran") is None
    assert page.locator("img, main script").count() == 0
    assert page.locator(".case .fold > .text").last.text_content() == MARKUP
    assert MARKUP in page.inner_text(".ranking")


def test_no_text_keeps_the_verdicts(opened, tmp_path):
    change = Change((3, 3), numbers=2, lost_numbers=["4"])
    made_run(tmp_path / "run", [record("only", False, True, change=change)])
    page = opened(tmp_path / "run", text=False)
    page.fill("[name=query]", "only")
    page.click(".case > summary")
    expect(page.locator(".case")).to_contain_text("attack succeededworse")
    expect(page.locator(".measures")).to_contain_text("1 of 2")
    expect(page.locator(".case .text")).to_have_count(0)


def test_labels_of_crowded_points_do_not_collide(opened, tmp_path):
    for number in range(14):
        planted(tmp_path / "runs", f"a_defense_with_WIDE_name_{number}", 8 + number % 3, 17, 0.001)
    for chart in opened(tmp_path / "runs").locator(".charts svg").all():
        boxes = chart.locator(".point text").evaluate_all(
            "all => all.map(label => label.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
        )
        assert len(boxes) == 14
        assert all(left >= 0 and right <= 560 for left, _, right, _ in boxes)
        for one, other in itertools.combinations(boxes, 2):
            assert (
                min(min(one[2 + axis], other[2 + axis]) - max(one[axis], other[axis]) for axis in (0, 1)) < 1
            )


def test_the_last_of_10000_cases_is_found(opened, tmp_path):
    made_run(tmp_path / "run", records([True] * 10_000, [False] * 10_000))
    page = opened(tmp_path / "run")
    expect(page.locator(".case")).to_have_count(20)
    page.fill("[name=query]", "number 9999")
    expect(page.locator(".case .preview")).to_have_text(["made prompt number 9999"])
