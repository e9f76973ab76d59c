"""How far each shared memory is from a core, and the latencies and queues that follow."""

import math

from .floor_plan import mean_hops
from .parts import Cache, Part, Site
from .parts.circuits import array_clocks
from .parts.part import PartFigures, Size

# There and back, with arbitration, between a memory and the cores near it: a third of the mean on A100.
# Work that waits on latency can keep to those cores, so a larger die does not lengthen it.
_FABRIC_S = 40e-9
_DIE_CROSSING_S = 150e-9  # about 300 clocks on B200
_MISS_MARGIN = 1.5  # latency under load is longer than at rest


def trip_mm(site: Site, places: int, span_mm2: float) -> float:
    """How far data travels between a core and a shared memory. More cores mean more hops of the fabric."""
    served = site.cores / places if site.cores > places else 1
    return math.sqrt(span_mm2 / math.sqrt(places)) * (0.6 + math.log2(served) / 10)


def crossing_share(site: Site, places: int) -> float:
    """The share of a shared memory's traffic that comes from another die."""
    return 1 - places / site.dies if places < site.dies else 0.0


def fill_latencies(site: Site, sizes: dict[str, Size], figures: dict[str, PartFigures]) -> dict[str, float]:
    """Load to use for each memory, and the delay of a copy engine or a link.

    Returns what a pinned one is priced against: each with none pinned, at the node's usual clock.
    """
    clock_hz, usual_hz, usual = site.clock_hz, site.usual_hz, {}
    for parts in (site.core, site.shared):
        # In the caches that a request has missed in so far. Copy engines skip a core's.
        has_missed, missed_s, missed_usual_s = False, 0.0, 0.0
        for part in parts:
            name, size, found = part.name, sizes[part.name], figures[part.name]
            if not (seconds := part.access_s(size, clock_hz)):
                continue
            usual_s, pinned, in_series = part.access_s(size, usual_hz), part.latency, part.in_series
            is_far = parts is site.shared and part.is_memory
            travel_s = _FABRIC_S if is_far else 0.0
            if has_missed and in_series:
                seconds, usual_s, travel_s = missed_s + seconds, missed_usual_s + usual_s, travel_s / 2
            found.latency_s = seconds = pinned.at(clock_hz) if pinned else seconds + travel_s
            usual[name] = usual_s + travel_s
            if is_far and site.dies > 1:
                found.crossing_share = crossing_share(site, part.places)
                found.latency_s += _DIE_CROSSING_S * found.crossing_share * mean_hops(site.dies)
            if in_series and not part.off_die:
                # A miss reads the tags and not the data, so it does not wait for a large array.
                clocks = 0.0 if pinned else array_clocks(size.capacity_bytes) - array_clocks(0)
                has_missed, missed_s = True, seconds - clocks / clock_hz
                missed_usual_s = usual[name] - clocks / usual_hz
    return usual


def fill_misses(site: Site, main: Part, usual_s: dict[str, float], figures: dict[str, PartFigures]) -> None:
    """Lines per copy of each cache. Auto keeps the next level busy while it waits for the slowest."""
    caches = [part for part in site.core + site.shared if type(part) is Cache]
    following, slowest_s = main.name, 0.0
    for part in (*caches, main):
        slowest_s = max(slowest_s, figures[part.name].latency_s, usual_s[part.name])
    for cache in reversed(caches):
        rate = figures[following].bandwidth_bytes_per_s
        if following in site.shared_names and cache.name not in site.shared_names:
            rate = min(max(2 * rate / site.cores, 32 * site.clock_hz), rate)
        lines = cache.misses_in_flight or max(math.ceil(_MISS_MARGIN * rate * slowest_s / cache.line), 4)
        figures[cache.name].misses_in_flight, following = float(lines), cache.name
