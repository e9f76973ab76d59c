"""Hardware terms, which the inspector and lessons' texts link to."""

import functools
import re
from dataclasses import dataclass

from ..chip.settings import suggest
from ..errors import SandboxError
from ..formats.folders import shipped_folder
from ..formats.text import read_toml
from ..units import quote


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    part: str = ""  # the kind of part that it describes, if any
    loss: str = ""  # the cause of lost time that it describes, if any


@functools.cache
def glossary() -> tuple[Term, ...]:
    tables = read_toml(shipped_folder() / "lessons" / "glossary.toml").tables("term")
    terms = (Term(**table | {"meaning": " ".join(table["meaning"].split())}) for table in tables)
    return tuple(sorted(terms, key=lambda term: term.name.lower()))


@functools.cache
def _by_word() -> dict[str, Term]:
    """Cache (L1, L2) is found as cache, L1 or L2. An entry's first name wins over another's later one."""
    named = [
        (place, _plain(word), term)
        for term in glossary()
        for place, word in enumerate([term.name, *re.split(r"[(),]| and ", term.name)])
    ]
    return {word: term for _, word, term in sorted(named, key=lambda one: -one[0]) if word}


def find_term(word: str) -> Term:
    """By any of its names, in the singular or the plural."""
    terms, word = _by_word(), _plain(word)
    if term := terms.get(word) or terms.get(word.removesuffix("s")):
        return term
    raise SandboxError(f"{quote(word)} is not in the glossary; {suggest(word, terms)}")


def _plain(word: str) -> str:
    return " ".join(re.sub("[-_]", " ", word.lower()).split())
