"""A lesson's Markdown. HTML in it stays text, and it shows only pictures that came with the lesson."""

import functools
import html
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ..errors import SandboxError
from ..units import quote
from .glossary import find_term

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

GLOSSARY = "glossary:"
_WEB = ("https://", "http://")


@functools.cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # it would slow the window's start

    return MarkdownIt("commonmark", {"html": False}).enable("table")


def from_plain(text: str) -> str:
    """Markdown that reads just as `text` does."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def pictures_in(text: str) -> list[str]:
    """The files that a text shows. Refuses a link that leads nowhere."""
    spans = list(_spans(_markdown().parse(text)))
    for link in (str(span.attrs["href"]) for span in spans if span.type == "link_open"):
        if link.startswith(GLOSSARY):
            find_term(unquote(link.removeprefix(GLOSSARY)))
        elif not link.startswith(_WEB):
            raise SandboxError(f"{quote(link)} is no link; write [tiles](glossary:tile), or a web address")
    return [unquote(str(span.attrs["src"])) for span in spans if span.type == "image"]


def to_html(text: str, pictures: Mapping[str, tuple[Path, int]]) -> str:
    """`pictures` gives the file and the width in pixels for each name. Any other shows as its description."""
    markdown = _markdown()
    blocks = markdown.parse(text)
    for span in _spans(blocks):
        if span.type == "image":
            path, width = pictures.get(unquote(str(span.attrs["src"])), (None, 0))
            shown = path and f'<img src="{html.escape(path.as_uri())}" width="{width}">'
            span.type, span.content = "html_inline", shown or html.escape(span.content)
    return str(markdown.renderer.render(blocks, markdown.options, {}))


def _spans(blocks: list["Token"]) -> Iterator["Token"]:
    """A glossary link that names no term is given its own words as one."""
    for block in blocks:
        spans = block.children or []
        for index, span in enumerate(spans):
            if span.attrs.get("href") == GLOSSARY:
                span.attrs["href"] = GLOSSARY + _words_of_link(spans[index:])
            yield span


def _words_of_link(spans: list["Token"]) -> str:
    inside = spans[: [span.type for span in spans].index("link_close")]
    return " ".join(span.content for span in inside if span.content)
