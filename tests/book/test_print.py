"""A chapter as it goes to the printer, from the dark theme."""

import io
import unicodedata

import pytest
from built import HTML, PAGES, page_with, source
from playwright.sync_api import expect
from pypdf import PdfReader

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def page(visit):
    name = page_with("div.solution", "figure img", "details.hide")
    with visit(name, scheme="dark") as page:
        page.evaluate("document.documentElement.dataset.mode = 'dark'")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        yield page


def test_the_ink_is_dark(page):
    for words in (page.locator("article p").first, page.locator("article pre:visible").first):
        colour = words.evaluate("e => getComputedStyle(e).color.match(/\\d+/g).map(Number)")
        assert max(colour[:3]) < 100


def test_solutions_and_notes_are_open_and_no_control_is_left(page):
    bodies = page.locator(".admonition.dropdown > .admonition-title ~ *")
    assert set(bodies.evaluate_all("es => es.map(e => getComputedStyle(e).opacity)")) == {"1"}
    expect(page.locator("article :is(details.hide > summary, button):visible")).to_have_count(0)


def test_a_figure_keeps_its_caption(page):
    expect(page.locator("figure:has(img)").first).to_have_css("break-inside", "avoid")


def test_the_cell_that_sets_the_seed_is_printed(visit):
    with visit(PAGES[1]) as page:
        assert "SEED=plots.setup()" in squeezed(PdfReader(io.BytesIO(page.pdf())).pages)


def squeezed(sheets):
    """The printed text, without spaces or ligatures."""
    text = "".join(sheet.extract_text() for sheet in sheets)
    return "".join(unicodedata.normalize("NFKC", text).split())


def test_the_contents_give_the_page_on_which_each_heading_is_printed():
    book = PdfReader(HTML / "stabbook.pdf")
    entries = [one for each in book.outline for one in (each if isinstance(each, list) else [each])]
    contents = squeezed(book.pages[1 : book.get_destination_page_number(entries[0])])
    assert len(entries) > 3 * len(PAGES)
    for entry in entries:
        number = book.get_destination_page_number(entry) + 1
        title = "".join(entry.title.split())
        if "\\(" in title:  # A formula is printed as a picture, so only the words before it count.
            title = title.partition("\\(")[0]
        else:
            assert f"{title}{number}" in contents
        assert title in squeezed([book.pages[number - 1]]), f"{entry.title} is not on page {number}"


def ends_of_folds(name):
    """The last words of each of a page's folded proofs and answers."""
    last_words = [
        fold.select("p")[-1].text.split()[-2:] for fold in source(name).select("details.fold")
    ]
    return ["".join(words) for words in last_words]


def test_folded_proofs_and_answers_reach_the_paper(visit):
    name = "05-two-stabilities"
    with visit(name) as page:
        text = squeezed(PdfReader(io.BytesIO(page.pdf())).pages)
    ends = ends_of_folds(name)
    assert len(ends) >= 3 and not [end for end in ends if end not in text]


def test_the_whole_book_has_bookmarks_solutions_and_links_that_stay_inside():
    book = PdfReader(HTML / "stabbook.pdf")
    chapters = [entry for entry in book.outline if not isinstance(entry, list)]
    assert len(chapters) == len(PAGES) - 1  # The reference is on the site only.
    first, second = (book.get_destination_page_number(entry) for entry in chapters[5:7])
    text = squeezed(book.pages[first:second])
    assert "plots.setup()" in text
    assert "Solutionto" in text and all(end in text for end in ends_of_folds(PAGES[5]))

    links = [note.get_object() for sheet in book.pages for note in sheet.get("/Annots", [])]
    inside = {str(link["/Dest"]) for link in links if "/Dest" in link}
    assert len(inside) > 300 and inside <= set(book.named_destinations)
    assert all(link["/A"]["/URI"].startswith("http") for link in links if "/A" in link)
    assert source("intro").select("article a[href$='stabbook.pdf']")


def test_the_screen_is_as_it_was_afterwards(visit):
    with visit(page_with("div.solution"), scheme="dark") as page:
        assert page.pdf(page_ranges="1").startswith(b"%PDF")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        expect(page.locator("div.solution:not(.toggle-hidden)")).to_have_count(0)
