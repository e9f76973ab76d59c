"""A language model split among chips to serve: what its memory holds, and what it costs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..chip.settings import changed
from ..errors import SandboxError
from ..formats.software import software_of
from ..units import quote, show_size
from ..workload.memory import MemoryUse
from ..workload.models.layers import Span
from ..workload.models.steps import cache_bytes, decoder_of
from ..workload.splits import Split
from ..workload.workload import Workload
from .lane.batching import Room
from .lane.engine import StepEngine
from .lane.steps import StepTimes, usual_chunk
from .traffic import Traffic

# A longer pipeline leaves more memory for the KV cache, which is worth it while the weights take this much.
ROOMY_WEIGHTS_SHARE = 0.25
_FEWEST_STEP_TOKENS = 16


def check_servable(work: object) -> None:
    if not isinstance(work, Workload):
        raise SandboxError(f"{quote(work)} is not a workload; get one from load_workload")
    if decoder_of(work) is None:
        raise SandboxError(f"{work.name} is not a language model that can be served; try llama3-8b")


def engine_for(chip: Chip, work: Workload, scheduler: Mapping[str, object] | None) -> StepEngine:
    """Checks the arguments. The engine is for one chip, until it is given another split."""
    if not isinstance(chip, Chip):
        raise SandboxError(f"{quote(chip)} is not a chip; get one from load_chip")
    check_servable(work)
    if not isinstance(scheduler, Mapping | None):
        raise SandboxError('give the scheduler as a dictionary, such as {"step_tokens": 2048}')
    software = software_of(work)
    try:
        rules = changed(software.scheduler, dict(scheduler or {}))
    except SandboxError as error:
        raise SandboxError(f"scheduler.{error}") from None
    return StepEngine(chip, work, Split(), replace(software, scheduler=rules))


def weights_share(engine: StepEngine, traffic: Traffic) -> float:
    """Of a chip's main memory."""
    return _one_request(engine, traffic).weights_bytes / _usable_bytes(engine)


def _one_request(engine: StepEngine, traffic: Traffic) -> MemoryUse:
    return engine.memory(decode=Span(1, 1, traffic.context, True))


def _usable_bytes(engine: StepEngine) -> float:
    from ..results.fit import main_memories  # which imports numba

    return sum(main_memories(engine.chip).values()) * engine.software.scheduler.memory_share


class Deployment:
    """Each copy of the model has as many lanes as stages. A lane has its own scheduler and KV cache."""

    def __init__(self, engine: StepEngine, traffic: Traffic) -> None:
        self._engine, self._work, self.traffic = engine, engine.work, traffic
        self.chip, self.split, self.software = engine.chip, engine.split, engine.software
        self.lanes, self.scheduler = self.split.pipeline * self.split.data, self.software.scheduler
        self.room = self._room()
        usual_bytes = self.request_bytes(traffic.prompt + traffic.output)
        self.most_running = min(self.room.cache_bytes // max(usual_bytes, 1), self.room.batch)
        now, then = self.cache_bytes(traffic.context), self.cache_bytes(traffic.context + 1)
        growing_share = min((then / now - 1.0) * traffic.context, 1.0)
        self.times = StepTimes(
            self._engine, traffic, self.scheduler.step_tokens, self.most_running, growing_share
        )

    def _room(self) -> Room:
        """What weights and a full step's activations leave. In a small memory, steps are made shorter."""
        traffic, scheduler = self.traffic, self.scheduler
        usable_bytes, decoding = _usable_bytes(self._engine), _one_request(self._engine, traffic)
        free_bytes = usable_bytes - decoding.weights_bytes
        if free_bytes <= 0:
            raise self._too_small("its weights take", decoding.weights_bytes, usable_bytes, "data type")
        fresh = traffic.prompt - traffic.cached(traffic.prompt)
        chunk = usual_chunk(traffic, min(fresh, scheduler.step_tokens))
        prefilling = self._engine.memory(prefill=chunk)
        token_bytes = prefilling.activations_bytes / max(chunk.tokens, _FEWEST_STEP_TOKENS)
        tokens = max(min(scheduler.step_tokens, int(free_bytes / 2 / token_bytes)), _FEWEST_STEP_TOKENS)
        self.scheduler = scheduler.model_copy(update={"step_tokens": tokens})
        # In bytes of the whole model's cache, of which a chip holds a part for each lane that passes it.
        self._chip_share = decoding.kv_cache_bytes / self.cache_bytes(traffic.context) * self.split.pipeline
        cache = max(int((free_bytes - tokens * token_bytes) / self._chip_share), 0)
        # Decoding leaves at least half of a step to prompts.
        return Room(cache, min(scheduler.max_batch, max(tokens // (2 * (1 + traffic.drafts)), 1)))

    def _too_small(self, what: str, needed_bytes: float, room_bytes: float, smaller: str) -> SandboxError:
        chips = f"{self.split.chips:,} of {self.chip.name}"
        return SandboxError(
            f"{self._work.name} cannot be served on {chips}: {what} {show_size(needed_bytes)} a chip, and "
            f"there is room for {show_size(room_bytes)}. Use more chips or a smaller {smaller}"
        )

    def cache_bytes(self, length: int) -> float:
        """Of the whole model, on the line between two lengths for which it is built."""
        low, high = self.traffic.context, self._paged(self.traffic.prompt + self.traffic.output + 1)
        while length > high:
            low, high = high, 2 * high
        while length < low:
            low, high = low // 2, low
        low_bytes, high_bytes = (
            self._work.remembered(("cache", end), 0, partial(cache_bytes, self._work, end))
            for end in (low, high)
        )
        return low_bytes + (high_bytes - low_bytes) * (length - low) / (high - low)

    def _paged(self, length: int) -> int:
        return math.ceil(length / self.scheduler.page_tokens) * self.scheduler.page_tokens

    def request_bytes(self, length: int) -> int:
        """The KV cache of a request that ends at `length`, in whole pages."""
        size_bytes = math.ceil(self.cache_bytes(self._paged(length)))
        if size_bytes > self.room.cache_bytes:
            needed, room = (size * self._chip_share for size in (size_bytes, self.room.cache_bytes))
            raise self._too_small(f"the KV cache of {length:,} tokens takes", needed, room, "kv_dtype")
        return size_bytes

    @cached_property
    def prompts_a_step(self) -> int:
        """The most that start in one step, or 2 if a step holds the end of one and the start of the next."""
        fresh = self.traffic.prompt - self.traffic.cached(self.traffic.prompt)
        tokens = min(self.scheduler.step_tokens, self.scheduler.enough_tokens)
        return min(
            max(math.ceil(tokens / fresh), 1 + (fresh > self.scheduler.step_tokens)), self.most_running
        )

    @cached_property
    def prefill_s_per_request(self) -> float:
        """Of the whole deployment's time, when all its steps are full."""
        prompt = self.traffic.prompt
        return self.times.prompt(prompt, self.traffic.cached(prompt), self.prompts_a_step)[0] / self.lanes

    def way_out_bytes_per_s(self) -> float:
        """At which one copy passes a KV cache to another pool: over the network, or else its links."""
        parts, figures = self.chip.shared, resolve(self.chip).parts
        for kind in ("network", "link"):
            for part in (part for part in parts if part.kind == kind):
                each = figures[part.name]
                return each.bandwidth_bytes_per_s * each.copies * self.split.tensor * self.split.pipeline
        raise SandboxError(f"{self.chip.name} has no network or link to pass the KV cache between pools")

    def work_at(self, batch: int) -> Workload:
        """A usual decode step with `batch` requests on each lane."""
        values = self.split.params() | {"micro_batch": batch if self.split.pipeline > 1 else 0}
        return self._work.with_params(
            **values, phase="decode", batch=batch * self.lanes, seq=self.traffic.context
        )
