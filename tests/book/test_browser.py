"""What a reader does with the built book: search, menus, folds and pictures."""

import re
from urllib.parse import urljoin

import pytest
from built import PAGES, WIDTHS, page_with, source, unfold
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CHAPTER = PAGES[1]


@pytest.mark.parametrize("device", WIDTHS)
def test_search_finds_a_chapter_and_quotes_only_its_words(visit, device):
    title = source(CHAPTER).select_one("#jb-print-docs-body h1").text
    with visit("intro", device) as page:
        page.locator(".search-button__button").locator("visible=true").first.click()
        page.locator("input[type=search]").locator("visible=true").fill(title)
        page.keyboard.press("Enter")
        result = page.locator(f"#search-results li:has(> a[href$='{CHAPTER}.html']) .context")
        opening = source(CHAPTER).select_one("article h1").text.rstrip("#")
        expect(result.first).to_contain_text(re.compile("^" + re.escape(opening)))
        for snippet in page.locator("#search-results .context").all_text_contents():
            assert not re.search(r"Show the code|\.ipynb|\.pdf|Contents|\\[(\[]", snippet)


def search(page, words):
    page.locator(".search-button__button").locator("visible=true").first.click()
    page.locator("input[type=search]").locator("visible=true").fill(words)
    page.keyboard.press("Enter")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    return page.locator("#search-results li > a")


def test_search_finds_a_name_as_it_is_printed_and_one_with_an_accent(visit):
    with visit("intro") as page:
        expect(search(page, "sb.audit").first).to_have_attribute(
            "href", re.compile("#stabbook.audit$")
        )
    with visit("intro") as page:
        assert "Bibliography" in search(page, "Bühlmann").all_text_contents()


def test_a_result_lands_on_its_word_even_in_a_fold(visit):
    with visit("intro") as page:
        search(page, "renaming").filter(has_text="5. Pointwise").first.click()
        word = page.locator("article span.highlighted").first
        expect(word).to_be_in_viewport()
        assert word.evaluate("e => Boolean(e.closest('details'))")


def test_copying_an_example_takes_only_its_code(visit):
    with visit("api") as page:
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        example = page.locator("dl:has(> dt[id='stabbook.tree_distance']) div.highlight")
        example.hover()
        example.locator("button.copybtn").click()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied.startswith("import stabbook") and copied.rstrip().endswith('"feature")')


def test_a_phone_is_not_told_to_enlarge_the_playground(visit):
    hint = "e => getComputedStyle(e, '::after').content"
    with visit(page_with("figure stabbook-playground"), "phone") as page:
        captions = page.locator("figure:has(img):not(:has(stabbook-playground)) .caption-text")
        assert "Tap" in captions.first.evaluate(hint)
        caption = page.locator("figure:has(stabbook-playground) .caption-text")
        assert "Tap" not in caption.evaluate(hint)


def test_the_playground_is_on_the_first_screen_and_a_shared_link_has_a_preview(visit, site):
    with visit("intro") as page:
        expect(page.locator("stabbook-playground .panels")).to_be_in_viewport(ratio=1)
        for selector, name in [
            ("link[rel*=icon]", "href"),
            ("meta[property='og:image']", "content"),
        ]:
            address = urljoin(page.url, page.locator(selector).get_attribute(name))
            assert not address.startswith(site) or page.request.get(address).ok
        assert len(page.locator("meta[name=description]").get_attribute("content")) > 50
    lessons = source("remember").select("article ol > li")
    assert lessons and all(lesson.select(".thumbnail img") for lesson in lessons)


@pytest.mark.parametrize("name", [name for name in PAGES if name[0].isdigit()])
def test_a_chapter_shows_a_picture_before_any_code(name):
    assert source(name).select("article :is(img, .cell_input)")[0].name == "img"


def test_the_phone_drawers_lead_to_a_chapter_and_a_section_and_close(visit):
    with visit("intro", "phone") as page:
        link = page.locator(f".bd-sidebar-primary a[href='{CHAPTER}.html']")
        expect(link).not_to_be_in_viewport()
        page.locator(".primary-toggle").locator("visible=true").click()
        link.click()
        page.wait_for_url(f"**/{CHAPTER}.html")
        page.locator(".secondary-toggle").locator("visible=true").click()
        link = page.locator("dialog[open] .toc-h2 > a").nth(1)
        section = page.locator(f"{link.get_attribute('href')} > h2")
        link.click()
        expect(page.locator("dialog[open]")).to_have_count(0)
        expect(section).to_be_in_viewport()


@pytest.mark.parametrize(
    "kind", ["a.image-reference img", "img[src^='data:image/svg']", ".stabbook-slider img"]
)
def test_a_picture_opens_large_on_a_tap_or_a_key(visit, kind):
    with visit(page_with(kind), "phone") as page:
        unfold(page)
        picture, large = page.locator(f"{kind}:visible").first, page.locator("dialog[open] img")
        picture.click()
        assert large.evaluate("e => e.src") == picture.evaluate("e => e.src")
        # A PNG holds up to two pixels for each of the page's.
        drawn = picture.evaluate("e => e.naturalWidth / (e.src.includes('image/svg') ? 1 : 2)")
        assert large.bounding_box()["width"] >= max(drawn - 1, picture.bounding_box()["width"])
        page.get_by_role("button", name="Close").click()
        expect(large).to_have_count(0)
        page.keyboard.press("Enter")  # the focus is back on the picture
        expect(large).to_be_visible()
        page.keyboard.press("Escape")
        expect(large).to_have_count(0)


def test_a_claim_and_its_verdict_are_read_together_on_a_phone(visit):
    with visit("talks", "phone") as page:
        rows = page.locator("table.scorecard tbody tr").evaluate_all(
            "rows => rows.map(row => [0, 3].map(i => row.cells[i].getBoundingClientRect()))"
        )
        assert rows
        for claim, verdict in rows:
            assert max(claim["right"], verdict["right"]) <= WIDTHS["phone"]
            assert 0 <= verdict["top"] - claim["bottom"] < 20


def test_a_citation_marks_its_entry(visit):
    citation = "article a[href^='bibliography.html#id']"
    with visit(page_with(citation)) as page:
        page.locator(f"{citation}:visible").first.click()
        entry = page.locator("div.citation:target")
        expect(entry).to_be_in_viewport()
        plain = style(page.locator("div.citation:not(:target)").first, "backgroundColor")
        expect(entry).not_to_have_css("background-color", plain)


def style(element, name):
    return element.evaluate("(e, name) => getComputedStyle(e)[name]", name)


def test_a_solution_is_folded_until_it_is_clicked(visit):
    with visit(page_with("div.solution")) as page:
        solution = page.locator("div.solution").first
        expect(solution).to_have_class(re.compile("toggle-hidden"))
        folded = solution.bounding_box()["height"]
        solution.locator("button.toggle-button").click()
        expect(solution).not_to_have_class(re.compile("toggle-hidden"))
        assert solution.bounding_box()["height"] > folded


def test_figures_keep_a_white_ground_in_the_dark_theme(visit):
    with visit(page_with("figure img"), scheme="dark") as page:
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        grounds = page.locator("article img").evaluate_all(
            "es => es.map(e => getComputedStyle(e).backgroundColor)"
        )
        assert set(grounds) == {"rgb(255, 255, 255)"}
