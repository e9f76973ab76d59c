"""The deployments that a search tries, and its limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..chip.chip import Chip
from ..errors import SandboxError
from ..limits import MAX_CHIPS
from ..units import parse_delay, quote, show_time
from ..workload.parameters import Parameter
from ..workload.workload import Progress, Workload
from .deployment import ROOMY_WEIGHTS_SHARE, Deployment, engine_for, weights_share
from .estimate import Estimate, estimate
from .loads import Server
from .serve import with_users
from .served import Served
from .splits import counts_of, doublings, stages
from .traffic import Traffic

MOST_CHIPS = Parameter("max_chips", "Most chips", "In one deployment.", "int", 32, 1, MAX_CHIPS)


@dataclass(frozen=True)
class Option:
    """A deployment, for the batches from `least` up that no shorter pipeline can hold."""

    deployment: Deployment
    least: int
    _served: dict[int, Served] = field(default_factory=dict)

    @property
    def most(self) -> int:
        return self.deployment.most_running

    def estimate(self, batch: int) -> Estimate:
        return estimate(self.deployment, batch)

    def served(self, batch: int) -> Served:
        if batch not in self._served:
            self._served[batch] = with_users(Server(self.deployment), batch * self.deployment.lanes)
        return self._served[batch]


def options_for(
    chip: Chip,
    work: Workload,
    traffic: Traffic,
    max_chips: int,
    scheduler: Mapping[str, object] | None,
    progress: Progress | None = None,
) -> list[Option]:
    """Each way to divide a stage: without a pipeline, and with one that makes room for the KV cache."""
    whole = engine_for(chip, work, scheduler)
    layers, max_chips = counts_of(work)[0].layers, int(MOST_CHIPS.parse(max_chips))
    options, refusals, joined = [], [], 0
    tried = sorted(stages(work, max_chips), key=lambda stage: -stage.chips)
    for number, stage in enumerate(tried):
        if progress:
            progress(number / len(tried))
        share = weights_share(replace(whole, split=stage), traffic)
        plain = stage.expert == 1 or stage.tensor == 1  # the others' pipelines would differ little
        longest = min(max_chips // stage.chips, layers) if plain else 1
        roomy = next((count for count in doublings(longest) if share / count < ROOMY_WEIGHTS_SHARE), longest)
        least = 1
        for pipeline in sorted({1, math.ceil(layers / math.ceil(layers / roomy))}):
            try:
                deployment = Deployment(replace(whole, split=stage._replace(pipeline=pipeline)), traffic)
                if deployment.split.chips > joined:
                    deployment.times.decode(1)  # refuses chips that nothing joins
                    joined = deployment.split.chips
                if deployment.most_running >= least:
                    options.append(Option(deployment, least))
                    least = deployment.most_running + 1
            except SandboxError as error:
                refusals.append((stage.chips * pipeline, error))
    if not options:
        _, refusal = max(refusals, key=lambda each: each[0])
        raise SandboxError(f"no split within max_chips ({max_chips:,}) works. {refusal}")
    return options


def first_token_limit_s(limit: object) -> float:
    if limit is None:
        return math.inf
    try:
        delay = parse_delay(limit)
    except SandboxError as error:
        raise SandboxError(f"max_first_token: {error}") from None
    if delay.in_clocks or delay.value <= 0:
        raise SandboxError(f"max_first_token is {quote(limit)}; give a time above zero, such as 500 ms")
    return delay.value


def too_slow(options: list[Option], limit_s: float, speed: float = 0.0) -> SandboxError:
    lightest = [option.served(1) for option in options if option.least == 1]
    first_s = min(one.first_token_s for one in lightest)
    if first_s > limit_s:
        fastest = f"the fastest takes {show_time(first_s)}"
        return SandboxError(f"no deployment gives a first token within {show_time(limit_s)}; {fastest}")
    most = max(one.tokens_per_s_per_user for one in lightest if one.first_token_s <= limit_s)
    return SandboxError(
        f"no deployment reaches {speed:g} tokens a second a user; the fastest gives {most:.3g}"
    )
