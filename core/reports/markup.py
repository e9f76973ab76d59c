"""The pieces of HTML that reports are made of. Users' text stays text in all of them."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib import metadata

from ..formats.folders import shipped_folder
from .sections import Section

_STYLE = shipped_folder().parent / "resources" / "report.css"


def page(title: str, subtitle: str, body: Iterable[str]) -> str:
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title>",
            f"<style>{_STYLE.read_text(encoding='utf-8')}</style></head><body><main>",
            f"<header><h1>{escape(title)}</h1>{text(subtitle, 'muted')}</header>",
            *body,
            f"<footer>Simulated by Chip Sandbox {escape(metadata.version('chipsandbox'))}.</footer>",
            "</main></body></html>\n",
        ]
    )


def text(words: str, style: str = "") -> str:
    return f'<p class="{style}">{escape(words)}</p>'


def heading(words: str) -> str:
    return f"<h3>{escape(words)}</h3>"


def card(title: str, *html: str) -> str:
    return f"<section><h2>{escape(title)}</h2>{''.join(html)}</section>"


def side_by_side(*html: str) -> str:
    return f'<div class="pair">{"".join(f"<div>{one}</div>" for one in html)}</div>'


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"


def table(section: Section) -> str:
    styles = [' class="number"' if column.startswith(">") else "" for column in section.columns]

    def row(tag: str, cells: Sequence[str]) -> str:
        inner = (f"<{tag}{style}>{escape(cell)}</{tag}>" for style, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(inner)}</tr>"

    head = row("th", [column.removeprefix(">") for column in section.columns])
    body = "".join(row("td", cells) for cells in section.rows)
    return f'<div class="scroll"><table>{head}{body}</table></div>'


def download(name: str, toml: str) -> str:
    """A link that holds the file itself."""
    address = f"data:application/toml;base64,{base64.b64encode(toml.encode(errors='replace')).decode()}"
    return f'<a download="{escape(name)}" href="{address}">{escape(name)}</a>'
