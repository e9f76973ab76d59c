"""Sizes that depend on a router: how many tokens each expert of an unrolled loop receives."""

from collections import Counter
from collections.abc import Iterable, Mapping

_MOST_STEPS = 12  # from a router's choice to an expert's selection
EVEN_ROUTING = "How many tokens an expert gets depends on the data; they are spread evenly."


def routers(
    selections: Iterable[str], sources: Mapping[str, str], choices: set[str]
) -> dict[str, tuple[str, int]]:
    """For each selection that stems from a top-k's result: that result, and how many selections share it.

    `sources` gives the first input of the op that made each tensor, and `choices` the results of top-ks.
    """
    found = {}
    for selection in selections:
        name = selection
        for _ in range(_MOST_STEPS):
            name = sources.get(name, "")
            if name in choices:
                found[selection] = name
                break
    sharing = Counter(found.values())
    return {selection: (choice, sharing[choice]) for selection, choice in found.items()}
