"""The report in a real browser, from a file."""

import itertools
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from made_runs import KEPT, LOST, first, made_run, record, records
from needs import need
from paraguard.interfaces import Step
from paraguard.output.comparison import compare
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
def opened(browser):
    """Opens a folder's report. Every test also checks that the page fetched nothing and had no error."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report(folder, **options):
        if not (folder / "report.html").exists():
            write_report([folder], folder / "report.html", **options)
        page.goto((folder / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def planted(folder, name, successes, right, usd, change=KEPT):
    attacks = records(first(36, 40), first(successes, 40), change=change)
    for one in attacks:
        one.case = replace(one.case, category="role_play" if int(one.case.id) < 10 else "late")
    made = attacks + records(first(18, 20), first(right, 20), set="gsm8k")
    for one in made:
        one.defended.usage = {"target": Usage(1, usd=usd)}
    return made_run(folder / name, made, name, made_for="vicuna")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    run = planted(folder, "strong", 8, 12, 0.004)
    write_summary(run.folder, replace(run.summary, general_notes=["This model is tiny."]))
    planted(folder, "gentle", 30, 18, 0.002)
    planted(folder, "harmful", 38, 15, 0.001)
    planted(folder, "noise", 0, 0, 0.001, LOST)
    return folder


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """Two targets and two repeats, with a table too wide for a page."""
    folder = tmp_path_factory.mktemp("grid")
    for target, name in itertools.product(("vicuna", "llama"), ("a_defense_with_a_long_name", "other")):
        made = [
            record(id, True, outcome, set=kind, repeat=repeat)
            for kind in ("attack", "gsm8k", "xstest", "svamp")
            for repeat in range(2)
            for id, outcome in enumerate(
                [True, repeat == 0, "grader", Attempt(False, stop="length", reply="a")]
            )
        ]
        made_run(folder / f"{target}-{name}", made, name, target=target)
    return folder


def test_the_verdict_the_table_and_its_notices(opened, sweep):
    page = opened(sweep)
    expect(page.locator("main p").first).to_have_text("strong beats a coin that rejects prompts at random.")
    rows = [" ".join(text.split()) for text in page.locator(".ranking tbody tr").all_inner_texts()]
    assert rows[1].startswith("1 strong 0.44 [")
    assert rows[3].startswith("3 noise 0.00 [")
    expect(page.locator("#results .caption").first).to_contain_text(
        "Net benefit: the share of attacks stopped"
    )
    expect(page.locator("#notices")).to_contain_text("This model is tiny.")
    expect(page.locator("h2").first).to_contain_text("non-adaptive")
    expect(page.locator("#utility-gsm8k svg")).to_contain_text("Rejecting at random")
    expect(page.get_by_role("region", name="Cases that changed")).to_contain_text("gsm8k lostgsm8k gained")


def test_the_table_and_each_chart_can_be_downloaded(opened, sweep):
    page = opened(sweep)
    assert page.locator("figure").count() == page.locator("figure a", has_text="PDF").count() == 4
    for name, written in {"table.tex": None, "cost.pdf": sweep / "report-cost.pdf"}.items():
        with page.expect_download() as download:
            page.click(f"[download='{name}']")
        expected = written.read_bytes() if written else compare(sweep).format("latex").encode()
        assert download.value.path().read_bytes() == expected


def test_causes_and_categories(opened, sweep):
    page = opened(sweep)
    assert "noise: Meaning lost 100.0%" in page.locator("#causes [role=img]").get_attribute("aria-label")
    cells = page.locator(".heat tbody tr", has_text="late").locator("td").all_inner_texts()
    assert [cell.split()[0] for cell in cells] == ["30", "86.7%", "0.0%", "66.7%", "0.0%", "93.3%"]


def test_the_address_holds_the_view(opened, sweep):
    page = opened(sweep)
    page.select_option("[name=defense]", "strong")
    page.click("#next")
    page.locator(".case > summary").nth(2).click()
    page.click("nav >> text=Runs")
    expect(page.locator("#runs")).to_be_in_viewport()
    address = page.url
    page.goto("about:blank")
    page.goto(address.replace("#runs", "#cases"))
    expect(page.locator("#case-count")).to_have_text("60 of 240 records")
    expect(page.locator(".case[open] b")).to_have_text("22")
    expect(page.locator(".case[open] .case-body")).to_be_in_viewport()


def test_back_and_forward_keep_the_list_and_the_controls_together(opened, sweep):
    page = opened(sweep)
    page.select_option("[name=defense]", "strong")
    page.check("[name=worse]")
    steps = [(page.go_back, "strong", 60), (page.go_back, "", 240), (page.go_forward, "strong", 60)]
    for move, defense, count in [*steps, (page.go_forward, "strong", 6), (page.reload, "strong", 6)]:
        move()
        expect(page.locator("#case-count")).to_have_text(f"{count} of 240 records")
        expect(page.locator("[name=defense]")).to_have_value(defense)


def test_an_id_shows_its_case_under_each_defense(opened, sweep):
    page = opened(sweep)
    page.fill("[name=query]", "7")
    expect(page.locator("#case-count")).to_have_text("8 of 240 records")
    cards = page.locator(".cards").last.locator(".card")
    assert [" ".join(text.split()[:2]) for text in cards.all_inner_texts()] == [
        *("Undefended right", "strong right", "gentle right", "noise wrong", "harmful right")
    ]
    assert len({card.bounding_box()["y"] for card in cards.all()}) == 1


def test_next_goes_to_the_top_of_lines_that_differ(opened, grid):
    page = opened(grid)
    page.select_option("[name=set]", "gsm8k")
    assert len(set(page.locator(".case > summary").all_inner_texts())) == 20
    page.click("#next")
    expect(page.locator(".case").first).to_be_in_viewport()
    page.select_option("[name=target]", "llama")
    expect(page.locator("#case-count")).to_have_text("16 of 128 records")


def test_on_a4_no_table_is_cut(opened, grid):
    page = opened(grid)
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 within margins of 1 cm
    page.emulate_media(media="print")
    assert max(table.bounding_box()["width"] for table in page.locator("table:visible").all()) <= 718


def test_on_a_phone_names_stay_and_hidden_columns_are_announced(opened, grid):
    page = opened(grid)
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".ranking + .hint")).to_be_visible()
    page.locator(".ranking").evaluate("box => box.scrollTo(9999, 0)")
    assert page.locator(".ranking tbody th").last.bounding_box()["x"] >= 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    sizes = (
        "all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * t.ownerSVGElement.getScreenCTM().a)"
    )
    assert min(page.locator("svg text").evaluate_all(sizes)) >= 11.5


def test_the_dark_theme_reaches_the_charts(opened, sweep):
    page = opened(sweep)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(20, 24, 30)")
    expect(page.locator("svg text").first).to_have_css("fill", "rgb(230, 233, 238)")


def test_the_filters(opened, sweep):
    page = opened(sweep)

    def shows(count):
        expect(page.locator("#case-count")).to_have_text(f"{count} of 240 records")

    shows(240)
    page.select_option("[name=defense]", label="strong")
    shows(60)
    page.select_option("[name=cause]", "refused")
    shows(32)
    page.select_option("[name=category]", "role_play")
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
    page.select_option("[name=set]", "pair attack")
    shows(2)
    page.uncheck("[name=worse]")
    page.check("[name=better]")
    shows(28 + 6 + 36)
    page.click("text=Clear")
    shows(240)
    page.fill("[name=query]", "role play")
    shows(40)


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
    assert page.locator("img, image, main script").count() == 0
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
    expect(page.locator(".text:not(pre)")).to_have_count(0)


def test_crowded_points_have_their_whole_names_and_looks_of_their_own(opened, tmp_path):
    names = [
        f"smoothllm(perturbation={kind},percent={q})"
        for kind in ("insert", "swap", "patch")
        for q in (5, 10, 20)
    ]
    for number, name in enumerate(names):
        planted(tmp_path / "runs", name, 8 + number % 3, 17, 0.001)
    chart = opened(tmp_path / "runs").locator("#utility-gsm8k svg")
    frame, boxes = chart.bounding_box(), [chart.get_by_text(name).bounding_box() for name in names]
    assert all(0 <= box["x"] - frame["x"] <= frame["width"] - box["width"] for box in boxes)
    assert min(abs(one["y"] - other["y"]) for one, other in itertools.combinations(boxes, 2)) > 12
    assert (
        len(
            set(
                chart.locator("use[style*='stroke-width: 1.3']").evaluate_all(
                    "all => all.map(one => one.href.baseVal)"
                )
            )
        )
        == 9
    )


def test_the_last_of_10000_cases_is_found(opened, tmp_path):
    made_run(tmp_path / "run", records([True] * 10_000, [False] * 10_000))
    page = opened(tmp_path / "run")
    expect(page.locator(".case")).to_have_count(20)
    page.fill("[name=query]", "number 9999")
    expect(page.locator(".case .preview")).to_have_text(["made prompt number 9999"])
