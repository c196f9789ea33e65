"""Lay out the notebook edition: the built page's prose, between the source's code cells."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlsplit

from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from editions import store
from editions.prose import Link, Prose, has
from editions.source import code_cells, is_check_or_solution

NOTICE = (
    "*The prose describes the stored run: if you change a value, the outputs follow and the words "
    "do not. The first tree that you fit takes some seconds to compile. Outside Binder, first run* "
    '`pip install ".[notebooks]"` *in a copy of the book\'s repository.*'
)
HEADINGS = ("h1", "h2", "h3", "h4")
REFERENCES = "references"
SIGNPOSTS = {
    "glossary": "Glossary",
    "notation": "Notation",
    "probability": "Probability",
    "remember": "What to remember",
    "intro": "Introduction",
}


class Book:
    """The built pages of a book, from which each chapter's notebook is written."""

    def __init__(self, root: Path) -> None:
        self.sources = root / "chapters" / "source"
        self.pages = root / "_build" / "html" / "chapters"
        self.parts = cache(self._parts)
        self.order = re.findall(
            r"(?:file|root): chapters/([\w-]+)", (root / "_toc.yml").read_text("utf-8")
        )

    def notebook(self, name: str) -> NotebookNode:
        path = self.sources / f"{name}.md"
        chapter = store.joined(path)
        code = (cell for cell in code_cells(chapter) if not is_check_or_solution(cell))
        cells = []
        for label, part in self.parts(name):
            if has(part[0], "cell"):
                cells.append(_code(next(code), part[0], label))
                if caption := part[0].select_one("figure > figcaption"):
                    cells.append(self._markdown(name, [caption], label and f"{label}-caption"))
                continue
            cells.append(self._markdown(name, part, label))
            if part[0].name == "summary":
                cells[-1].metadata["jp-MarkdownHeadingCollapsed"] = True
            if has(part[0], "exercise") and not label.endswith("-write"):  # That has a stub.
                cells.append(_answer(part[0], label))
        if code_cells(chapter):
            title, _, opening = cells[0].source.partition("\n\n")
            cells[0].source = f"{title}\n\n{NOTICE}\n\n{opening}".strip()
        cells += self._references(name)
        cells += self._signposts(name)
        _name_the_rest(cells)
        notebook = new_notebook(cells=cells, metadata=from_dict(store.metadata(chapter)))
        notebook.metadata.stabbook.text = store.text_digest(path)
        store.number(code_cells(notebook))
        return notebook

    def _parts(self, name: str) -> list[tuple[str, list[Tag]]]:
        """Cut a page into what will be cells, each with the author's label for it, if any."""
        html = (self.pages / f"{name}.html").read_text(encoding="utf-8")
        article = html[html.index('<article class="bd-article">') : html.index("</article>")]
        page = BeautifulSoup(article, "html.parser")
        for link in page.select(".pdf-link"):  # Only some builds have it.
            link.decompose()
        for figure in page.select(".opening-figure"):  # The page shows it ahead of its code.
            page.select(".drew-opening")[0].append(figure)
        parts: list[tuple[str, list[Tag]]] = []
        alone = True
        for block in _blocks(page.select("article")[0]):
            after_box = alone
            alone = has(block, "cell") or has(block, "admonition") or block.name == "summary"
            label = _label(block)
            if alone or after_box or label or block.name in HEADINGS:
                parts.append((label, []))
            parts[-1][1].append(block)
        return parts

    def _has_notebook(self, name: str) -> bool:
        return (self.sources / f"{name}.md").exists()

    def _link(self, here: str, address: str) -> Link | None:
        """Point a link at the cell that holds its target."""
        url = urlsplit(address)
        if url.scheme:
            return Link(address)
        name = url.path.removesuffix(".html") or here
        if name.startswith("../docs/"):
            return Link(f"{name}.md")
        if name == "bibliography" and url.fragment.removeprefix("id").isdecimal():
            return None if here == name else Link(f"#cell-id={REFERENCES}")
        if not self._has_notebook(name):
            return None
        file = "" if name == here else f"{name}.ipynb"
        section = ""
        for label, part in self.parts(name):
            if part[0].name == "h2":
                section = _words(part[0])
            if label == url.fragment or any(block.find(id=url.fragment) for block in part):
                if file and part[0].name == "h1":
                    return Link(file)
                # JupyterLab opens another notebook at its top, so say which section to look for.
                return Link(f"{file}#cell-id={label}", section if file else "")
        return Link(file) if file else None

    def _signposts(self, name: str) -> list[NotebookNode]:
        """Link to the next notebook, and to the pages that a reader keeps turning to."""
        links = []
        following = self.order[self.order.index(name) + 1 :]
        if following and self._has_notebook(following[0]):
            [_, (heading, *_)] = self.parts(following[0])[0]
            links.append(f"**Next: [{_words(heading)}]({following[0]}.ipynb)**")
        for other, title in SIGNPOSTS.items():
            if other not in (name, *following[:1]) and self._has_notebook(other):
                links.append(f"[{title}]({other}.ipynb)")
        return [new_markdown_cell("---\n\n" + " · ".join(links), id="signposts")] if links else []

    def _markdown(self, name: str, part: list[Tag], label: str) -> NotebookNode:
        prose = Prose(self.pages, partial(self._link, name))
        cell = new_markdown_cell("\n\n".join(filter(None, map(prose.of, part))))
        cell.id = label
        if prose.attachments:
            cell.attachments = from_dict(prose.attachments)
        return cell

    def _references(self, name: str) -> list[NotebookNode]:
        """List the works that a chapter cites, as the bibliography gives them."""
        cited = {
            urlsplit(str(link["href"])).fragment
            for _, part in self.parts(name)
            for block in part
            for link in block.select(".bibtex-citation a")
        }
        if not cited:
            return []
        prose = Prose(self.pages, partial(self._link, name))
        entries = [
            f"- {prose.of(entry.select('p')[0])}"
            for _, part in self.parts("bibliography")
            for block in part
            for entry in block.select(".citation")
            if entry["id"] in cited
        ]
        return [new_markdown_cell("## References\n\n" + "\n".join(entries), id=REFERENCES)]


def _words(heading: Tag) -> str:
    return heading.text.rstrip("#")


def _blocks(section: Tag) -> Iterator[Tag]:
    for child in section.find_all(recursive=False):
        if child.name == "section" or has(child, "fold") or has(child, "glossary"):
            yield from _blocks(child)
        elif child.name not in ("span", "script"):
            yield child


def _label(block: Tag) -> str:
    """Return the label of a section, figure, box or equation, which becomes its cell's id."""
    if block.name in HEADINGS:
        # Sphinx puts the label on an empty span, unless it is the same as the heading's words.
        target = block.find_previous_sibling("span") or block.parent
    elif has(block, "solution"):
        return "solution-" + str(block.select("a")[0]["href"]).lstrip("#")
    else:
        target = block if block.get("id") not in (None, "proof") else block.select_one("[id]")
    label = str(target["id"]) if target else ""
    if label.removeprefix("id").isdecimal() or label == "proof":
        return ""
    return re.sub(r"[^\w-]", "-", label, flags=re.ASCII)[-64:]  # all that a cell's id may hold


def _code(cell: NotebookNode, block: Tag, label: str) -> NotebookNode:
    tags = set(cell.metadata.get("tags", []))
    options = cell.metadata.get("mystnb", {})
    shown = new_code_cell(cell.source, outputs=cell.outputs)
    shown.id = label
    folds = {
        "source_hidden": bool(tags & {"hide-input", "hide-cell", "remove-input"}),
        "outputs_hidden": bool(tags & {"hide-output", "hide-cell"}),
    }
    if any(folds.values()):
        shown.metadata.jupyter = {key: True for key, folded in folds.items() if folded}
    if folds["outputs_hidden"]:
        shown.metadata.collapsed = True
    if folds["source_hidden"] and not cell.source.startswith("#"):
        # JupyterLab shows a folded cell's first line, so that line says what the cell is for.
        figure = block.select_one("figcaption .caption-number")
        purpose = f"Draw {figure.text.strip()}" if figure else "Folded code"
        shown.source = f"# {purpose}\n{cell.source}"
    for output in shown.outputs:
        if "image/png" in output.get("data", {}) and "image" in options:
            output.metadata["image/png"]["alt"] = " ".join(options.image.alt.split())
    return shown


def _answer(exercise: Tag, label: str) -> NotebookNode:
    title = exercise.select(".caption-number")[0].text.strip()
    metadata = {"tags": [store.ANSWER]}
    return new_code_cell(f"# Your answer to {title}", id=f"answer-{label}", metadata=metadata)


def _name_the_rest(cells: list[NotebookNode]) -> None:
    """Name unlabelled cells by their words, so that no other cell, and no number, renames one."""
    seen: Counter[str] = Counter()
    for cell in cells:
        words = "".join(filter(str.isalpha, cell.source))
        name = cell.id or hashlib.sha256(words.encode()).hexdigest()[:8]
        seen[name] += 1
        cell.id = name if seen[name] == 1 else f"{name}-{seen[name]}"
