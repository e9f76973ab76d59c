"""The line-level cache beside pycachesim: 16-way LRU, 4 MiB, the same Zipf trace, in CPU time."""

import time
from typing import NamedTuple

import numpy as np

from chipsandbox.core.engine.gathers.zipf import draw_rows
from chipsandbox.core.engine.memory.lines import REQUEST, Geometry, LineCache

TARGET = 2.5  # times pycachesim's rate
CACHE = Geometry(sets=4096, ways=16, line_bytes=64, sector_bytes=64)


class Rates(NamedTuple):
    """Accesses per second, each the best of its repeats."""

    ours: float
    pycachesim: float


def measure(accesses: int = 2_000_000, lines: int = 4_000_000, skew: float = 1.05, repeats: int = 7) -> Rates:
    """Each gets the trace ready made, in the form that it reads fastest, and must count the same misses."""
    import cachesim

    trace = np.empty(accesses, np.int64)
    draw_rows(trace, lines, skew, 1.0, 0, 0, False)
    requests = np.zeros(accesses, REQUEST)
    requests["address"], requests["size"] = trace * CACHE.line_bytes, 4
    addresses = requests["address"].tolist()
    LineCache(CACHE).serve(requests[:1])
    ours, theirs = [], []
    for _ in range(repeats):
        cache = LineCache(CACHE)
        start = time.process_time()
        flow, _ = cache.serve(requests)
        ours.append(time.process_time() - start)

        peer, memory = cachesim.Cache("L1", CACHE.sets, CACHE.ways, CACHE.line_bytes), cachesim.MainMemory()
        memory.load_to(peer)
        memory.store_from(peer)
        simulator = cachesim.CacheSimulator(peer, memory)
        start = time.process_time()
        simulator.load(addresses, length=4)
        theirs.append(time.process_time() - start)
        if flow.fetched != peer.stats()["MISS_count"] * CACHE.line_bytes:
            raise AssertionError("the two count different misses")
    return Rates(accesses / min(ours), accesses / min(theirs))


if __name__ == "__main__":
    rates = measure()
    print(f"Chip Sandbox {rates.ours / 1e6:.1f} M accesses/s, pycachesim {rates.pycachesim / 1e6:.1f} M")
    print(f"{rates.ours / rates.pycachesim:.2f} times; the target is {TARGET}")
    raise SystemExit(rates.ours < TARGET * rates.pycachesim)
