"""The manual's pages, as the window can show them. No Qt."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from ... import resources

FOLDER = Path(resources.__file__).parents[1] / "docs"
# What a newcomer reads comes first, and the rest follows by title.
_FIRST = ("window", "views", "tutorial", "how-to", "lessons", "workshop", "handout", "install")
_TITLE = re.compile(r"^# (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Page:
    name: str  # its file's, without .md
    title: str
    text: str


def read_pages() -> list[Page]:
    texts = {path.stem: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.md")}
    pages = [Page(name, [*_TITLE.findall(text), name][0], text) for name, text in texts.items()]
    return sorted(pages, key=lambda page: ((*_FIRST, page.name).index(page.name), page.title))


def page_html(page: Page, width_of: Callable[[Path], int]) -> str:
    """Headings get the anchors that links name, and each picture the width that `width_of` gives it."""
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse(page.text)
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", re.sub(r"[^\w -]", "", following.content.lower()).replace(" ", "-"))

    def sized(image: re.Match[str]) -> str:
        path = FOLDER / image[1]
        return f'<img src="{escape(path.as_uri())}" width="{width_of(path)}">'

    html = markdown.renderer.render(tokens, markdown.options, {})
    html = html.replace("<table>", '<table cellspacing="0" cellpadding="4">')
    return re.sub(r'<img [^>]*?src="([^"]+)"[^>]*>', sized, html)
