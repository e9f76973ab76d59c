"""Steps of one lane of a deployment, as the engine simulates them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...chip.chip import Chip
from ...units import Delay
from ...workload.memory import MemoryUse
from ...workload.models.layers import Span
from ...workload.models.steps import step_of
from ...workload.ops import Block
from ...workload.software import Software
from ...workload.splits import Split
from ...workload.workload import Workload
from ..splits import counts_of

if TYPE_CHECKING:
    from ...compiler.splitting.share import Share
    from ...results.result import Result

_STEADY = 0.99


@dataclass(frozen=True, slots=True)
class StepEngine:
    """A lane is a copy of the model or, in a pipeline, one of the batches that follow each other."""

    chip: Chip
    work: Workload
    split: Split
    software: Software

    @property
    def issue_s(self) -> float:
        """That the host needs to issue a step with prefill. Its steps are simulated without that floor."""
        return self.software.host.issue_time.value * counts_of(self.work)[0].layers

    @property
    def idle_w(self) -> float:
        from ...compiler.machine import machine_of

        return float(machine_of(self.chip).physical.idle_power_w)

    def share(self, decode: Span | None = None, prefill: Span | None = None) -> tuple[Workload, "Share"]:
        """The step as a workload, and what the busiest chip runs and holds for it."""
        from ...compiler.splitting.share import share_of

        spans = [span for span in (decode, prefill) if span]
        sequences = sum(span.batch for span in spans)
        step = self.work.remembered(
            ("step", decode, prefill), 0, lambda: step_of(self.work.with_params(data=1), decode, prefill)
        )
        split = self.split._replace(micro_batch=sequences)

        def in_full_pipeline() -> "Share":
            host = self.software.host.model_copy(update={"issue_time": Delay(0.0)})
            share = share_of(step, split, replace(self.software, host=host))
            if split.pipeline == 1:
                return share
            blocks = tuple(_through_all_stages(block, split.pipeline) for block in share.graph.blocks)
            return replace(share, graph=replace(share.graph, blocks=blocks))

        return step, step.remembered(("lane", split, self.software), 0, in_full_pipeline)

    def memory(self, decode: Span | None = None, prefill: Span | None = None) -> MemoryUse:
        memory = self.share(decode, prefill)[1].memory
        assert memory, "known for every model that the compiler splits"
        return memory

    def run(self, decode: Span | None = None, prefill: Span | None = None) -> "Result":
        return self._run(*self.share(decode, prefill))

    def run_drafter(self, decode: Span) -> "Result":
        """A guess for each request, by a head that is one layer of the model, as in DeepSeek-V3."""
        step, share = self.share(decode)
        layer = max(share.graph.blocks, key=lambda block: block.layers * block.repeat)
        blocks = [
            replace(block, repeat=1, passes=1, host_s=block.host_s if block is layer else 0.0)
            for block in share.graph.blocks
            if block is layer or not (block.layers or block.passes > 1)
        ]
        return self._run(step, replace(share, graph=replace(share.graph, blocks=tuple(blocks))))

    def _run(self, step: Workload, share: "Share") -> "Result":
        # numba takes a while to import, and much of the interface does not need it.
        from ...compiler.plan import Conditions
        from ...results.runs import run_share

        result = run_share(self.chip, step, share, Conditions())
        if result.sustained_clock_share < _STEADY * result.clock_share:  # a server's steps are no bursts
            result = run_share(self.chip.with_values({"calibration.burst": 0}), step, share, Conditions())
        return result


def _through_all_stages(block: Block, stages: int) -> Block:
    """While a batch is in the other stages, this one works on other batches; so it has no bubble."""
    if not block.bubble:
        return block
    return replace(block, repeat=block.repeat * stages, passes=block.passes * stages, bubble=0.0)
