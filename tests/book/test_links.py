"""Where the built book's links lead."""

import os
import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from built import HTML, PAGES, page_with, soup, source
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("name", PAGES)
def test_links_within_the_book_arrive(name):
    here = HTML / "chapters" / f"{name}.html"
    for link in source(name).select("a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        target = (here.parent / unquote(url.path)).resolve() if url.path else here
        assert target.is_file(), link["href"]
        if url.fragment:
            assert unquote(url.fragment) in anchors(target), link["href"]


@cache
def anchors(path):
    return {element["id"] for element in soup(path).select("[id]")}


def test_chapters_are_numbered_through_the_parts():
    titles = [a.text for a in source("intro").select(".bd-sidebar-primary .toctree-l1 > a")]
    numbers = [int(match[1]) for title in titles if (match := re.match(r"(\d+)\. ", title))]
    assert numbers == [int(name[:2]) for name in PAGES if name[0].isdigit()]


def test_binder_buttons_point_at_this_repository_or_are_absent():
    links = [a["href"] for a in source(PAGES[1]).select("a[href*='mybinder.org/v2']")]
    if repository := os.environ.get("STABBOOK_REPOSITORY"):
        assert len(links) == 1
        assert urlsplit(repository).path in unquote(links[0])
        assert links[0].endswith(f"chapters/{PAGES[1]}.ipynb")
    else:
        assert not links


def test_a_name_in_the_prose_links_to_its_reference():
    names = source("remember").select("article a[href^='api.html#'] > code")
    targets = {name.text: name.parent["href"] for name in names}
    assert targets["influence"] == "api.html#stabbook.influence"


def test_a_link_into_a_fold_opens_it(visit):
    with visit(page_with("details.fold table")) as page:
        table = page.locator("details.fold table").first
        expect(table).to_be_hidden()
        table.evaluate("e => { e.id = 'folded'; location.hash = 'folded' }")
        expect(table).to_be_visible()
