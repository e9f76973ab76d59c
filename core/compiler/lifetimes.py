"""When each tensor is used, and how long it lives. Each repeated block is counted once."""

from dataclasses import dataclass
from typing import NamedTuple

from ..chip.hardware import ABSENT
from ..jit import kernel, lean
from ..records import Table
from .tiling.records import OUT

ROLES = ("activation", "weight", "state", "input", "output")
ACTIVATION, WEIGHT, STATE, INPUT, OUTPUT = range(len(ROLES))


@dataclass(slots=True)
class Position:
    """The block that an op is in, as a `Block` describes it."""

    first: int  # of its ops
    last: int
    repeats: float
    passes: float
    recomputed: bool
    bubble: float
    host_s: float
    issue_s: float


@dataclass(slots=True)
class Use:
    """Of a tensor by an op. They come in order, and an op's reads first."""

    op: int
    slot: int
    tensor: int
    role: int
    size_bytes: float
    looked_up: float  # the share of a table's rows that the op asks for; ABSENT if it is no table


class History:
    """What surrounds a use."""

    previous_op: int  # that used the tensor, or ABSENT
    last_op: int  # that uses it in this block
    met: float  # the share of the use's bytes that earlier ops used: one may have taken only a slice
    touched_bytes: float
    new_bytes: float  # among them, those that this is the first to touch in its block or outside any loop


class Lifetime:
    role: int
    size_bytes: float
    first_op: int
    last_op: int
    copies: float  # weights and state have one for each repeat
    stored: float  # of the copies, those that differ: a block may run again with the same weights
    is_table: bool  # of lookups, which is in one memory or another, whole
    touches: float  # bytes read and written in a pass
    burden: float  # the space and time that it takes, for each of those
    # While they are followed: the latest op to use it and to write it, and the most that was touched at once.
    used_by: int
    written_by: int
    in_loop_bytes: float
    outside_loops_bytes: float


class Tensors(NamedTuple):
    positions: Table[Position]  # by op
    uses: Table[Use]
    histories: Table[History]  # by use
    lifetimes: Table[Lifetime]  # by tensor


@lean
def _recall(use: Use, block: Position, life: Lifetime, history: History) -> None:
    history.previous_op, history.met = life.used_by, min(life.size_bytes / use.size_bytes, 1.0)
    life.is_table |= use.looked_up != ABSENT
    history.touched_bytes = touched = use.size_bytes * (1.0 if use.looked_up == ABSENT else use.looked_up)
    if block.repeats > 1:
        known_bytes = life.in_loop_bytes if life.used_by >= block.first else 0.0
        life.in_loop_bytes = max(known_bytes, touched)
    else:
        known_bytes = life.outside_loops_bytes
        life.outside_loops_bytes = max(life.outside_loops_bytes, touched)
    history.new_bytes = max(touched - known_bytes, 0.0)


@lean
def _extend(use: Use, block: Position, life: Lifetime) -> None:
    life.size_bytes, life.used_by = max(life.size_bytes, use.size_bytes), use.op
    life.first_op, life.last_op = min(life.first_op, use.op), max(life.last_op, use.op)
    life.touches += use.size_bytes * block.repeats
    if use.role != ACTIVATION:
        life.role = use.role  # a tensor that must be in main memory at any time is there throughout
    if use.role == WEIGHT or use.role == STATE:
        life.copies = max(life.copies, block.repeats)
        life.stored = max(life.stored, block.repeats // block.passes)
    if use.slot == OUT:
        life.written_by = use.op
    elif block.repeats > 1 and life.written_by < block.first:  # every repeat reads it
        life.first_op, life.last_op = min(life.first_op, block.first), block.last
    life.burden = life.size_bytes * (life.last_op - life.first_op + 1) / life.touches


@kernel
def follow_tensors(tensors: Tensors) -> None:
    """Fills in the histories and the lifetimes."""
    positions, uses, histories, lifetimes = tensors
    for life in lifetimes:
        life.first_op, life.used_by, life.written_by = len(positions), ABSENT, ABSENT
        life.copies = life.stored = 1.0
    for index in range(len(uses)):
        use, life = uses[index], lifetimes[uses[index].tensor]
        _recall(use, positions[use.op], life, histories[index])
        _extend(use, positions[use.op], life)
    for index in range(len(uses) - 1, -1, -1):
        use, life = uses[index], lifetimes[uses[index].tensor]
        if life.used_by > positions[use.op].last:
            life.used_by = use.op
        histories[index].last_op = life.used_by
