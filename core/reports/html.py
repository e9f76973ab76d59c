"""A run as one HTML file that needs nothing else, with the design in it."""

import base64
import shlex
from collections.abc import Sequence
from html import escape
from importlib import metadata

from ..formats.folders import shipped_folder
from ..studies.comparison.compare import Comparison, Run
from ..studies.diagnosis.advice import Advice
from ..studies.diagnosis.explain import explain
from ..studies.spread import Spread
from ..units import show_energy
from . import charts, sections

LONGEST_OPS = 15
EXPLAINED_CAUSES = 3
_STYLE = shipped_folder().parent / "resources" / "report.css"


def report_html(
    run: Run,
    advice: Sequence[Advice] | None = None,
    comparison: Comparison | None = None,
    spread: Spread | None = None,
) -> str:
    why, result = explain(run.chip, run.result), run.result
    tiles = "".join(
        f"<div><b>{escape(text)}</b><span>{escape(label)}</span></div>"
        for label, text in sections.headline(result)
    )
    reasons = "".join(
        f"<dt>{escape(cause.label)}</dt><dd>{escape(cause.explanation)}</dd>"
        for cause in why.causes[:EXPLAINED_CAUSES]
    )
    body = [
        f"<header><h1>{escape(sections.title(run))}</h1>{_text(sections.conditions(run), 'muted')}</header>",
        f'<div class="tiles">{tiles}</div>',
        *(_text(warning, "warning") for warning in result.warnings),
        _card("Why not peak", _text(why.sentence, "lead"), charts.waterfall(why), f"<dl>{reasons}</dl>"),
    ]
    if advice is not None:
        found = _table(sections.advice(advice)) if advice else _text(sections.NO_ADVICE)
        body.append(_card("What would help", found))
    if comparison:
        tables = [f"<h3>{name}</h3>{_table(one)}" for name, one in sections.comparison(comparison).items()]
        body.append(
            _card(f"Against {comparison.baseline.chip.name}", _text(comparison.sentence, "lead"), *tables)
        )
    if spread:
        body.append(_card("Spread", _text(sections.spread(spread))))
    body += [
        _card("Over time", _text("A repeated block is shown once.", "muted"), charts.timeline(run)),
        _card("Parts", charts.shares(run), _table(sections.parts(result)), *_tags(run)),
        _card("Operations, by time wasted", _table(sections.operations(run, LONGEST_OPS))),
        _reproduction("Reproduce it", run, "design.toml"),
        _reproduction("Reproduce the baseline", comparison.baseline, "baseline.toml") if comparison else "",
        f"<footer>Simulated by Chip Sandbox {escape(metadata.version('chipsandbox'))}.</footer>",
    ]
    return _page(sections.title(run), body)


def table_page(title: str, table: sections.Section) -> str:
    return _page(title, [_card(title, _table(table))])


def _page(title: str, body: Sequence[str]) -> str:
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title>",
            f"<style>{_STYLE.read_text(encoding='utf-8')}</style></head><body><main>",
            *body,
            "</main></body></html>\n",
        ]
    )


def _text(text: str, style: str = "") -> str:
    return f'<p class="{style}">{escape(text)}</p>'


def _tags(run: Run) -> list[str]:
    spent = [f"{show_energy(joules)} in {name}" for name, joules in sections.tag_energies_j(run).items()]
    return [_text(f"Of that energy, looking up tags takes {', '.join(spent)}.", "muted")] * bool(spent)


def _card(title: str, *html: str) -> str:
    return f"<section><h2>{escape(title)}</h2>{''.join(html)}</section>"


def _table(section: sections.Section) -> str:
    styles = [' class="number"' if column.startswith(">") else "" for column in section.columns]

    def row(tag: str, cells: Sequence[str]) -> str:
        inner = (f"<{tag}{style}>{escape(cell)}</{tag}>" for style, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(inner)}</tr>"

    head = row("th", [column.removeprefix(">") for column in section.columns])
    body = "".join(row("td", cells) for cells in section.rows)
    return f'<div class="scroll"><table>{head}{body}</table></div>'


def _reproduction(title: str, run: Run, file: str) -> str:
    design = sections.design_text(run)
    words = ["chipsandbox", "run", file, run.work.source]
    for name, value in sections.changed_params(run.work).items():
        words += ["--param", f"{name}={value}"]
    words += ["--seed", str(run.seed)] * bool(run.seed) + ["--rotate", str(run.rotate)] * bool(run.rotate)
    address = f"data:application/toml;base64,{base64.b64encode(design.encode()).decode()}"
    return _card(
        title,
        f'<p>Save <a download="{file}" href="{address}">{file}</a>, then open it in the window or run:</p>',
        f'<pre class="command">{escape(shlex.join(words + ["--exact"] * run.exact))}</pre>',
        f'<details><summary>The design</summary><pre class="design">{escape(design)}</pre></details>',
    )
