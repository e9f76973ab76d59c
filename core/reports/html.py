"""A run as one HTML file that needs nothing else, with the design in it."""

import shlex
from collections.abc import Sequence
from html import escape

from ..studies.comparison.compare import Comparison, Run
from ..studies.diagnosis.advice import Advice
from ..studies.diagnosis.explain import explain
from ..studies.spread import Spread
from ..units import show_energy
from . import markup, sections
from .building import caveats, design_html
from .drawings import charts, plots
from .markup import card, table, text

LONGEST_OPS = 15
EXPLAINED_CAUSES = 3


def report_html(
    run: Run,
    advice: Sequence[Advice] | None = None,
    comparison: Comparison | None = None,
    spread: Spread | None = None,
) -> str:
    why, result = explain(run.chip, run.result), run.result
    tiles = "".join(
        f"<div><b>{escape(figure)}</b><span>{escape(label)}</span></div>"
        for label, figure in sections.headline(result)
    )
    reasons = "".join(
        f"<dt>{escape(cause.label)}</dt><dd>{escape(cause.explanation)}</dd>"
        for cause in why.causes[:EXPLAINED_CAUSES]
    )
    body = [
        f'<div class="tiles">{tiles}</div>',
        *(text(warning, "warning") for warning in result.warnings),
        card("Why not peak", text(why.sentence, "lead"), charts.waterfall(why), f"<dl>{reasons}</dl>"),
    ]
    if advice is not None:
        found = "".join(map(table, sections.advice(advice))) or text(sections.NO_ADVICE)
        body.append(card("What would help", found))
    if comparison:
        tables = [f"<h3>{name}</h3>{table(one)}" for name, one in sections.comparison(comparison).items()]
        body.append(
            card(f"Against {comparison.baseline.chip.name}", text(comparison.sentence, "lead"), *tables)
        )
    if spread:
        body.append(card("Spread", text(sections.spread(spread))))
    body += [
        card("The design", design_html(run.chip, run), plots.roofline(run)),
        card("Over time", text("A repeated block is shown once.", "muted"), charts.timeline(run)),
        card("Parts", charts.shares(run), table(sections.parts(result)), *_tags(run)),
        card("Operations, by time wasted", table(sections.operations(run, LONGEST_OPS))),
        card("Caveats", markup.bullets(caveats([run]))),
        _reproduction("Reproduce it", run, "design.toml"),
        _reproduction("Reproduce the baseline", comparison.baseline, "baseline.toml") if comparison else "",
    ]
    return markup.page(sections.title(run), sections.conditions(run), body)


def table_page(title: str, section: sections.Section) -> str:
    return markup.page(title, "", [f"<section>{table(section)}</section>"])


def _tags(run: Run) -> list[str]:
    spent = [f"{show_energy(joules)} in {name}" for name, joules in sections.tag_energies_j(run).items()]
    return [text(f"Of that energy, looking up tags takes {', '.join(spent)}.", "muted")] * bool(spent)


def _reproduction(title: str, run: Run, file: str) -> str:
    design = sections.design_text(run)
    words = ["chipsandbox", "run", file, run.work.source]
    for name, value in sections.changed_params(run.work).items():
        words += ["--param", f"{name}={value}"]
    words += ["--seed", str(run.seed)] * bool(run.seed) + ["--rotate", str(run.rotate)] * bool(run.rotate)
    return card(
        title,
        f"<p>Save {markup.download(file, design)}, then open it in the window or run:</p>",
        f'<pre class="command">{escape(shlex.join(words + ["--exact"] * run.exact))}</pre>',
        f'<details><summary>The design</summary><pre class="design">{escape(design)}</pre></details>',
    )
