"""The one table of metrics, which cards, comparisons, sweeps, reports and lessons all read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .. import units
from ..chip.settings import suggest
from ..errors import SandboxError

if TYPE_CHECKING:
    from .result import Result


@dataclass(frozen=True, slots=True)
class Metric:
    """One figure of a run, or of serving. `{item}` in its words stands for what the workload counts."""

    name: str  # in JSON and CSV
    short: str  # in lessons and on the command line, where `name` also works
    label: str
    unit: str  # "" for a share
    show: Callable[[float], str]
    better: Literal["lower", "higher"]
    help: str
    compute: "Callable[[Result], float] | None" = None  # by default, the attribute called `name`
    served: bool = False  # a figure of what `serve` returns, not of a `Result`

    def of(self, subject: object) -> float:
        """Its value for a result or, if it is `served`, for a deployment."""
        return float(self.compute(subject) if self.compute else getattr(subject, self.name))  # type: ignore[arg-type]

    def text(self, subject: object) -> str:
        return self.show(self.of(subject))

    def title(self, item_name: str = "") -> str:
        words = self.label.format(item=item_name or "item")
        return words[0].upper() + words[1:]

    def tooltip(self, item_name: str = "") -> str:
        return self.help.format(item=item_name or "item")

    def applies_to(self, result: "Result") -> bool:
        """Figures per item need a workload that counts items."""
        return not self.served and (bool(result.item_name) or not self.per_item)

    @property
    def per_item(self) -> bool:
        return "{item}" in self.label

    @property
    def is_share(self) -> bool:
        """Shares differ by points, and other figures by a ratio."""
        return not self.unit

    def badness(self, value: float) -> float:
        """Sorts values with the best first."""
        return value if self.better == "lower" else -value


def _flops_per_s(value: float) -> str:
    return units.show_si(value, "FLOP/s")


def _intensity(result: "Result") -> float:
    return result.flops / result.memory_traffic_bytes if result.memory_traffic_bytes else math.inf


# fmt: off
_ROWS = (
    Metric(
        "time_s", "time", "Time", "s", units.show_time, "lower",
        "One pass of the workload, from stepping its tiles through the chip.",
    ),
    Metric(
        "items_per_s", "throughput", "{item}s per second", "1/s", units.show_count, "higher",
        "The pass's {item}s over its time, for all chips together.",
    ),
    Metric(
        "share_of_peak", "share_of_peak", "Share of peak", "", units.show_share, "higher",
        "Useful matrix FLOPs per second (no padding or masked work) over the peak.",
    ),
    Metric(
        "flops_per_s", "achieved", "Achieved", "FLOP/s", _flops_per_s, "higher",
        "Useful matrix FLOPs over the time, on one chip.",
        lambda result: result.flops / result.time_s,
    ),
    Metric(
        "peak_flops_per_s", "peak", "Peak", "FLOP/s", _flops_per_s, "higher",
        "What one chip's matrix units can do at the full clock, in the workload's data types.",
    ),
    Metric(
        "memory_traffic_bytes", "traffic", "Memory traffic", "B", units.show_bytes, "lower",
        "Bytes read from main memory plus bytes written to it, in one pass.",
    ),
    Metric(
        "intensity", "intensity", "Intensity", "FLOP/B", lambda value: units.show_si(value, "FLOP/B"),
        "higher", "Useful matrix FLOPs for each byte of main memory's traffic.", _intensity,
    ),
    Metric(
        "energy_j", "energy", "Energy", "J", units.show_energy, "lower",
        "The energy of every operation and byte moved, plus idle power times time, at board level.",
    ),
    Metric(
        "energy_per_item_j", "energy_per_item", "Energy per {item}", "J", units.show_energy, "lower",
        "The energy of all chips over the pass's {item}s.",
    ),
    Metric(
        "power_w", "power", "Power", "W", units.show_power, "lower",
        "Energy over time: the mean board power of one chip.",
    ),
    Metric(
        "sustained_power_w", "sustained_power", "Sustained power", "W", units.show_power, "lower",
        "The power if the pass were repeated for long. A burst ends before the power limit takes hold.",
    ),
    Metric(
        "sustained_clock_share", "clock", "Sustained clock", "", units.show_share, "higher",
        "The share of the nominal clock that the power limit leaves, if the pass were repeated for long.",
    ),
    Metric(
        "idle_power_w", "idle_power", "Idle power", "W", units.show_power, "lower",
        "Board power with clocks up and no work.",
    ),
    Metric(
        "area_mm2", "area", "Area", "mm²", units.show_area, "lower",
        "All dies: each part's area from its size and the process, plus fabric, control and I/O.",
    ),
    Metric(
        "sram_bytes", "sram", "SRAM", "B", units.show_size, "higher",
        "Every copy of every cache, scratchpad, register file and tensor memory.",
    ),
    Metric(
        "cost_usd", "cost", "Cost", "$", units.show_usd, "lower",
        "An estimate of what one chip costs to build: dies, memory, packaging and test.",
    ),
    Metric(
        "usd_per_hour", "dollars_per_hour", "Dollars an hour", "$/h", units.show_usd, "lower",
        "For all chips: their price, hosts and network over a lifetime, plus electricity; or their rent. "
        "The design's Ownership settings hold the assumptions.",
    ),
    Metric(
        "usd_per_pass", "dollars_per_pass", "Dollars a pass", "$", units.show_usd, "lower",
        "Dollars an hour times the time of one pass, such as a training step.",
    ),
    Metric(
        "usd_per_million_items", "dollars_per_million", "Dollars a million {item}s", "$", units.show_usd,
        "lower", "Dollars an hour over the {item}s of an hour of such passes.",
    ),
    Metric(
        "first_token_s", "first_token", "First token", "s", units.show_time, "lower",
        "The mean time from sending a request to its first token: the queue, the host and the prefill.",
        served=True,
    ),
    Metric(
        "first_token_p99_s", "first_token_p99", "First token, p99", "s", units.show_time, "lower",
        "One request in a hundred waits longer than this for its first token.", served=True,
    ),
    Metric(
        "next_token_s", "next_token", "Next token", "s", units.show_time, "lower",
        "The mean time between the tokens of an answer, stalls for others' prefills included.", served=True,
    ),
    Metric(
        "next_token_p99_s", "next_token_p99", "Next token, p99", "s", units.show_time, "lower",
        "One answer in a hundred has a longer mean time between its tokens than this.", served=True,
    ),
    Metric(
        "longest_gap_s", "longest_gap", "Longest gap", "s", units.show_time, "lower",
        "The longest that any answer paused between two tokens.", served=True,
    ),
    Metric(
        "request_s", "request", "Request", "s", units.show_time, "lower",
        "The mean time from sending a request to its last token.", served=True,
    ),
    Metric(
        "tokens_per_s_per_user", "speed", "Tokens/s a user", "1/s", units.show_count, "higher",
        "How fast one answer is written: one over the time to the next token.", served=True,
    ),
    Metric(
        "tokens_per_s", "tokens", "Tokens/s in all", "1/s", units.show_count, "higher",
        "Tokens generated in a second by all chips. Those of prompts do not count.", served=True,
    ),
    Metric(
        "tokens_per_s_per_chip", "tokens_per_chip", "Tokens/s a chip", "1/s", units.show_count, "higher",
        "Tokens generated in a second, over the chips.", served=True,
    ),
    Metric(
        "requests_per_s", "requests", "Requests/s", "1/s", units.show_count, "higher",
        "Requests answered in a second by all chips.", served=True,
    ),
    Metric(
        "energy_per_token_j", "energy_per_token", "Energy a token", "J", units.show_energy, "lower",
        "The board energy of all chips, prefill and idling included, over the tokens generated.", served=True,
    ),
    Metric(
        "usd_per_million_tokens", "dollars", "Dollars a million tokens", "$", units.show_usd, "lower",
        "Dollars an hour over the tokens generated in an hour of this load, so prefill is paid for.",
        served=True,
    ),
)
# fmt: on

METRICS = {row.name: row for row in _ROWS}
_BY_WORD = {row.short: row for row in _ROWS} | METRICS


def metric(word: object) -> Metric:
    """The metric with this name or short name, as typed."""
    key = word.strip().lower().replace("-", "_") if isinstance(word, str) else ""
    if key not in _BY_WORD:
        raise SandboxError(f"{units.quote(word)} is not a metric; {suggest(key, _BY_WORD)}")
    return _BY_WORD[key]


def metrics(*words: str) -> tuple[Metric, ...]:
    return tuple(map(metric, words))
