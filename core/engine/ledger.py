"""The counters of a run: a row for each op, and where it matters a column for each part."""

from typing import NamedTuple

import numpy as np

from ..compiler.records import JOB, Table, record
from .waves import RUN, SEGMENTS

CAUSES = ("padding", "idle_cores", "fill", "vector", "sync", "lookups", "collectives", "launch", "throttling")
PADDING, IDLE_CORES, FILL, VECTOR_WORK, SYNC, LOOKUPS, COLLECTIVES, LAUNCHING, THROTTLING = range(len(CAUSES))

# Layers of `Ledger.parts`. ASKED and MISSED are a cache's read requests; BANDWIDTH and LATENCY are losses.
READ, WRITTEN, ASKED, MISSED, BUSY, LANE_OPS, ENERGY, BANDWIDTH, LATENCY = range(9)
COUNTERS = slice(READ, BANDWIDTH)

# `clocked_s` is the time that follows the core clock, and `slack_s` how much longer memory takes.
TOTALS = record("", "time_s useful_s clocked_s slack_s macs exp_ops prefetched_bytes", loss_s=len(CAUSES))


class Ledger(NamedTuple):
    totals: Table
    jobs: Table
    runs: Table
    parts: Table  # ops x layers x parts, with a spare last column for parts that the chip lacks
    segment_reads: Table  # ops x segments x memories


def new_ledger(ops: int, parts: int, memories: int) -> Ledger:
    return Ledger(
        np.zeros(ops, TOTALS),
        np.zeros(ops, JOB),
        np.zeros(ops, RUN),
        np.zeros((ops, LATENCY + 1, parts + 1)),
        np.zeros((ops, SEGMENTS, memories)),
    )
