"""What an op costs: one pair of records for products, vector work, gathers and collectives alike."""

from typing import Annotated, NamedTuple

from ..records import Floats, Table

CAUSES = (
    "padding", "idle_cores", "fill", "vector", "sync", "lookups", "collectives", "launch", "throttling",
    "unexplained", "software", "bubble", "recompute",
)  # fmt: skip
(
    PADDING, IDLE_CORES, FILL, VECTOR_WORK, SYNC, LOOKUPS, COLLECTIVES, LAUNCH, THROTTLING,
    UNEXPLAINED, SOFTWARE, BUBBLE, RECOMPUTE,
) = range(len(CAUSES))  # fmt: skip

# Some of an op's work may be able to run under other ops: a gather on a SparseCore, an exchange, the fetch of
# weights. So it is costed WHOLE, and as what is LEFT when all of that has been MOVED.
WHOLE, LEFT, MOVED = range(3)
FORMS = 3


class OpCost:
    """`useful_s`, `loss_s` and the losses of the op's `PartCost`s add up to `time_s`."""

    time_s: float
    useful_s: float
    clocked_s: float  # that follows the core clock
    slack_s: float  # how much longer main memory or the network takes
    loss_s: Annotated[Floats, len(CAUSES)]


class PartCost:
    """One part's share in an op. Times are means over its copies, and the rest are totals."""

    read_bytes: float  # leaving it
    write_bytes: float
    asked_bytes: float  # of a cache, and not found there
    missed_bytes: float
    busy_s: float  # at its rated speed
    held_s: float  # for which it can do nothing else
    work_j: float  # of arithmetic
    bandwidth_s: float  # losses
    latency_s: float
    energy_j: float  # all told, once it is scheduled
    cycles: float  # for which it is busy then


class Costs(NamedTuple):
    """`FORMS` rows for each op. `parts` has a column for each part, and a spare one for absent parts."""

    ops: Table[OpCost]
    parts: Table[Table[PartCost]]

    def forms(self, row: int) -> "Costs":
        """A view of one op's."""
        span = slice(row * FORMS, (row + 1) * FORMS)
        return Costs(self.ops[span], self.parts[span])

    def run_beside(self, launch_s: float) -> None:
        """Makes all of one op's work movable, which leaves only its launch."""
        self.ops[MOVED], self.parts[MOVED] = self.ops[WHOLE], self.parts[WHOLE]
        self.parts[MOVED]["bandwidth_s"] = self.parts[MOVED]["latency_s"] = 0.0
        self.ops[LEFT].time_s = self.ops[LEFT].loss_s[LAUNCH] = launch_s
