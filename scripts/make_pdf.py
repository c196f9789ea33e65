"""Make one PDF of the built book: join its pages into one document, which Chromium prints."""

import io
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from playwright.sync_api import Page, sync_playwright
from pypdf import PdfReader, PdfWriter

import chromium
from link_preview import DESCRIPTION

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "_build" / "html" / "chapters"
TARGET = PAGES.parent / "stabbook.pdf"
TITLE = "The Stability of Learning Algorithms"
PRINTED_FOLDS = "details:not(.hide), details:has(.cell_output), .tag_set-up details"


class Heading(NamedTuple):
    """A line of the contents, and a bookmark."""

    level: int
    text: str
    id: str


def read(name: str) -> BeautifulSoup:
    return BeautifulSoup((PAGES / f"{name}.html").read_text(encoding="utf-8"), "html.parser")


def for_paper(name: str) -> Tag:
    """Give a page's article with its set-up and results unfolded, and with ids of its own."""
    article = read(name).select("article.bd-article")[0]
    for element in article.select("script, .headerlink, .toctree-wrapper, .pdf-link"):
        element.decompose()
    for fold in article.select(PRINTED_FOLDS):
        fold["open"] = ""
    for link in article.select("a.image-reference"):
        link.unwrap()
    # A section's box may start at the foot of the page before its heading, and lead a link there.
    for heading in article.select("section[id] > :is(h1, h2, h3, h4)"):
        assert heading.parent is not None
        heading["id"] = heading.parent.attrs.pop("id")
        heading.extend(heading.find_previous_siblings("span"))  # the section's other labels

    for element in article.select("[id]"):
        element["id"] = f"{name}--{element['id']}"
    for link in article.select("a[href]"):
        url = urlsplit(str(link["href"]))
        if url.path == "api.html" or url.path.startswith("../docs/"):
            link.unwrap()
        elif not url.scheme:
            page = Path(url.path).stem or name
            link["href"] = f"#{page}--{unquote(url.fragment)}" if url.fragment else f"#{page}"
    article["id"] = name
    return article


def headings_of(article: Tag) -> list[Heading]:
    """List a page's title, and a chapter's sections."""
    found = article.select("section > h1, section > h2:has(.section-number)")
    return [Heading(int(tag.name[1]), tag.text, str(tag["id"])) for tag in found]


def front_matter(headings: list[Heading]) -> BeautifulSoup:
    """Make the title page and the contents. The page numbers are filled in after a first print."""
    front = BeautifulSoup(
        f'<article class="bd-article title-page"><img src="../_static/mark.svg" alt="">'
        f"<h1>{TITLE}</h1><p>{DESCRIPTION}</p><p>The stabbook authors</p></article>"
        '<article class="bd-article contents-page"><h1>Contents</h1></article>',
        "html.parser",
    )
    for level, text, id in headings:
        line = front.new_tag("a", attrs={"href": f"#{id}", "class": f"level-{level}"})
        line.extend([front.new_tag("span", string=text), front.new_tag("span")])
        front.select(".contents-page")[0].append(line)
    return front


def one_document(names: list[str]) -> tuple[str, list[Heading]]:
    """Put all the articles in the frame of one page, which keeps only its styles and MathJax."""
    document = read("notation")
    for script in document.select("script"):
        if "mathjax" not in str(script).lower():
            script.decompose()
    articles = [for_paper(name) for name in names]
    headings = [heading for article in articles for heading in headings_of(article)]
    frame = '<main class="bd-main whole-book"><div class="bd-content"></div></main>'
    document.select("body")[0].clear()
    document.select("body")[0].append(BeautifulSoup(frame, "html.parser"))
    document.select(".bd-content")[0].extend([front_matter(headings), *articles])
    document.select("html")[0]["data-theme"] = "light"
    document.select("title")[0].string = TITLE
    return str(document), headings


def printed(
    page: Page, address: str, headings: list[Heading], listed: list[int]
) -> tuple[PdfReader, list[int]]:
    """Print with the `listed` numbers in the contents, and find each heading's page, from 1."""
    # Load afresh, since Chromium's page breaks depend on those of the print before.
    page.goto(address, timeout=300_000)
    page.evaluate("async () => { await MathJax.startup.promise; await document.fonts.ready }")
    fill = "(places, numbers) => places.forEach((place, k) => place.textContent = numbers[k])"
    page.locator(".contents-page a > span:last-child").evaluate_all(fill, listed)

    pdf = PdfReader(io.BytesIO(page.pdf(format="A4", print_background=True)))
    places = {name.lstrip("/"): place for name, place in pdf.named_destinations.items()}
    numbers = [pdf.get_destination_page_number(places[heading.id]) for heading in headings]
    return pdf, [(number or 0) + 1 for number in numbers]


def printed_with_contents(
    page: Page, address: str, headings: list[Heading]
) -> tuple[PdfReader, list[int]]:
    """Print until the contents give the pages on which the headings stand in that very print."""
    listed = [0] * len(headings)
    for _ in range(4):
        pdf, numbers = printed(page, address, headings, listed)
        if numbers == listed:
            return pdf, numbers
        listed = numbers
    raise RuntimeError("The page numbers still change after four prints of the book.")


def main() -> None:
    names = re.findall(r"(?:file|root): chapters/(\S+)", (ROOT / "_toc.yml").read_text("utf-8"))
    names.remove("api")  # Like the manual, it is on the site only.
    html, headings = one_document(names)
    whole = PAGES / "whole-book.html"  # beside the pages, so that their pictures are found
    whole.write_text(html, encoding="utf-8")
    with sync_playwright() as playwright:
        page = chromium.launch(playwright).new_page()
        page.emulate_media(media="print")
        pdf, numbers = printed_with_contents(page, whole.as_uri(), headings)
    whole.unlink()

    book = PdfWriter(clone_from=pdf)
    chapter = None
    for heading, number in zip(headings, numbers):
        if heading.level == 1:
            chapter = book.add_outline_item(
                title=heading.text, page_number=number - 1, is_open=False
            )
        else:
            book.add_outline_item(title=heading.text, page_number=number - 1, parent=chapter)
    book.add_metadata({"/Title": TITLE, "/Author": "The stabbook authors"})
    book.write(TARGET)
    print(f"{TARGET.relative_to(ROOT)}: {len(book.pages)} pages")


if __name__ == "__main__":
    main()
