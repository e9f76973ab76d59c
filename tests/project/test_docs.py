"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from urllib.parse import unquote

import pytest
from support.checkout import CHECKOUT

from chipsandbox.cli.main import COMMANDS, main

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:(?:python3? -m )?uv run )?chipsandbox +(.*)", re.MULTILINE)
NETWORK = re.compile(r"hf:|tcp://")
LINK = re.compile(r"""\]\(([^)\s]+)|(?:src|href)="([^"]+)""")


def runs_here(words):
    """The window would wait for a user, and the self-test has tests of its own."""
    opens_window = not words or not (words[0] in COMMANDS or words[0].startswith("-"))
    return not (opens_window or words == ["self-test"] or any(map(NETWORK.search, words)))


def examples_of(page):
    """In order: compiled Python blocks, whose tracebacks give the page's line, and commands' arguments."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "python" and not NETWORK.search(body):
            yield compile("\n" * text.count("\n", 0, block.start(2)) + body, page, "exec")
        elif language == "sh":
            lines = COMMAND.findall(body.replace("\\\n", " "))
            yield from filter(runs_here, (shlex.split(line, comments=True) for line in lines))


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ +(.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples_of(page):
        if isinstance(example, list):
            with pytest.raises(SystemExit) as ending:
                main(example)
            assert not ending.value.code, shlex.join(["chipsandbox", *example])
        else:
            exec(example, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in map("".join, LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page)))):
        if re.match(r"[a-z]+:", link):
            continue
        name, _, anchor = unquote(link).partition("#")
        target = (page.parent / name).resolve() if name else page.resolve()
        found = target.exists() and target.is_relative_to(CHECKOUT.resolve())
        if not found or (anchor and target.suffix == ".md" and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []
