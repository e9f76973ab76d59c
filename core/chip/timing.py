"""How far each shared memory is from a core, and the latencies and queues that follow."""

import math
from typing import NamedTuple

from .floor_plan import mean_hops
from .parts import Cache, Part, Site
from .parts.circuits import array_clocks
from .parts.part import Size

# There and back, with arbitration, between a memory and the cores near it: a third of the mean on A100.
# Work that waits on latency can keep to those cores, so a larger die does not lengthen it.
_FABRIC_S = 40e-9
_DIE_CROSSING_S = 150e-9  # about 300 clocks on B200
_MISS_MARGIN = 1.5  # latency under load is longer than at rest


class Latency(NamedTuple):
    seconds: float
    usual_s: float  # with no latency pinned, at the node's usual clock: what a pinned one is priced against


def trip_mm(site: Site, part: Part, span_mm2: float) -> float:
    """How far data travels between a core and a shared memory. More cores mean more hops of the fabric."""
    served = max(site.cores / part.places, 1)
    return math.sqrt(span_mm2 / math.sqrt(part.places)) * (0.6 + math.log2(served) / 10)


def crossing_share(site: Site, part: Part) -> float:
    """The share of a shared memory's traffic that comes from another die."""
    return max(1 - part.places / site.dies, 0)


def latencies(site: Site, sizes: dict[str, Size]) -> dict[str, Latency]:
    """Load to use for each memory, and the delay of a copy engine or a link."""
    found = {}
    for parts in (site.core, site.shared):
        # The caches that a request has missed in so far. Copy engines skip a core's.
        passed: Latency | None = None
        for part in parts:
            size, far = sizes[part.name], site.is_far(part)
            travel = _FABRIC_S if far else 0.0
            before = Latency(0.0, 0.0)
            if passed and part.in_series:
                before, travel = passed, travel / 2
            seconds = before.seconds + part.access_s(size, site.clock_hz) + travel
            usual = before.usual_s + part.access_s(size, site.process.usual_hz) + travel
            if pinned := part.__dict__.get("latency"):
                seconds = pinned.at(site.clock_hz)
            crossing = _DIE_CROSSING_S * crossing_share(site, part) * mean_hops(site.dies) if far else 0.0
            found[part.name] = Latency(seconds + crossing, usual)
            if part.in_series and not part.off_die:
                # A miss reads the tags and not the data, so it does not wait for a large array.
                clocks = 0.0 if pinned else array_clocks(size.capacity_bytes) - array_clocks(0)
                passed = Latency(seconds - clocks / site.clock_hz, usual - clocks / site.process.usual_hz)
    return found


def misses_in_flight(
    site: Site, main: Part, sizes: dict[str, Size], delays: dict[str, Latency]
) -> dict[str, float]:
    """Lines per copy of each cache. Auto keeps the next level busy while it waits for the slowest."""
    caches = [part for part in site.core + site.shared if type(part) is Cache]
    slowest_s = max(max(delays[part.name]) for part in (*caches, main))
    lines = {}
    for cache, following in zip(caches, [*caches, main][1:], strict=True):
        rate = sizes[following.name].bytes_per_s
        if site.is_shared(following) and not site.is_shared(cache):
            rate = min(max(2 * rate / site.cores, 32 * site.clock_hz), rate)
        automatic = max(math.ceil(_MISS_MARGIN * rate * slowest_s / cache.line), 4)
        lines[cache.name] = float(cache.misses_in_flight or automatic)
    return lines
