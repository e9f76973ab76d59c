"""The requests that a deployment is asked to answer."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from ..limits import MAX_DRAFTS, MAX_REQUEST_TOKENS
from ..results.checks import MOST_SEED
from ..workload.parameters import Parameter

# fmt: off
TRAFFIC_PARAMETERS = (
    Parameter("prompt", "Prompt", "Mean tokens in a prompt.", "int", 2048, 1, MAX_REQUEST_TOKENS, main=True),
    Parameter("output", "Output", "Mean tokens in an answer.", "int", 512, 1, MAX_REQUEST_TOKENS, main=True),
    Parameter("spread", "Spread", "The lengths' log-normal sigma; with 0 all are alike.", "float", 0.0, 0, 2),
    Parameter(
        "prefix_hits", "Prefix hits", "The share of each prompt that is in the cache already.",
        "float", 0.0, 0, 1,
    ),
    Parameter("drafts", "Drafts", "Tokens guessed ahead, and checked in one step.", "int", 0, 0, MAX_DRAFTS),
    Parameter("acceptance", "Acceptance", "The chance that a guess is right.", "float", 0.8, 0, 1),
    Parameter("seed", "Seed", "Seeds lengths and arrivals.", "int", 0, 0, MOST_SEED),
)
# fmt: on


@dataclass(frozen=True, slots=True)
class Traffic:
    """See `TRAFFIC_PARAMETERS`. Values may be given as typed."""

    prompt: int = 2048
    output: int = 512
    spread: float = 0.0
    prefix_hits: float = 0.0
    drafts: int = 0
    acceptance: float = 0.8
    seed: int = 0

    def __post_init__(self) -> None:
        for parameter in TRAFFIC_PARAMETERS:
            object.__setattr__(self, parameter.name, parameter.parse(getattr(self, parameter.name)))

    @property
    def context(self) -> int:
        """A request's mean length while it decodes."""
        return self.prompt + (self.output + 1) // 2

    @property
    def tokens_a_step(self) -> float:
        """The guesses that are expected to pass in a row, and the token that the check itself gives."""
        return sum(self.acceptance**guess for guess in range(self.drafts + 1))

    def cached(self, prompt: int) -> int:
        """The last token is always computed, since it gives the answer's first."""
        return min(int(prompt * self.prefix_hits), prompt - 1)

    def lengths(self, *batches: int) -> list[tuple[int, int]]:
        """Prompt and output of each request. Each batch of them is scaled to the stated means."""
        if not self.spread:
            return [(self.prompt, self.output)] * sum(batches)
        random = np.random.default_rng([self.seed, 0])
        draws = [random.lognormal(0.0, self.spread, (count, 2)) for count in batches]
        scaled = np.concatenate([draw / draw.mean(axis=0) for draw in draws]) * (self.prompt, self.output)
        return [(prompt, output) for prompt, output in np.maximum(np.rint(scaled), 1).astype(int).tolist()]

    def arrivals_s(self, rate_per_s: float, *batches: int) -> list[float]:
        """Poisson arrivals, given that each batch of them fills the time that the rate allows it."""
        random = np.random.default_rng([self.seed, 1])
        edges = pairwise(accumulate(batches, initial=0))
        places = np.concatenate([random.uniform(start, end, end - start) for start, end in edges])
        return (np.sort(places) / rate_per_s).tolist()
