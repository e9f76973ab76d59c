import numpy as np
import pytest
from support.plain_caches import PlainCache

from chipsandbox.core.engine.memory.lines import POLICIES, REQUEST, Geometry, LineCache


def serve(cache, requests):
    requests = np.array(requests, REQUEST)
    room = len(requests) * cache.room_for(int(abs(requests["size"]).max(initial=1)))
    flow, onward = cache.serve(requests, np.empty(room, REQUEST))
    return flow, onward.tolist()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("ways", [1, 3, 16, 17, 40])
def test_a_level_agrees_with_its_plain_twin(policy, ways):
    random = np.random.default_rng(ways)
    for case in range(8):
        line = int(random.choice([32, 128]))
        copies, sector = int(random.choice([1, 1, 3])), line // int(random.choice([1, 4, 32]))
        shape = Geometry(
            int(random.choice([1, 4, 7])), ways, line, sector, policy, case < 6, copies, case % 2
        )
        fast, plain = LineCache(shape, 5, case), PlainCache(shape, 5, case)
        total = np.zeros(3)
        for writes in (0.0, 0.3, 0.0):  # a cache that has never been written takes a faster loop
            addresses = (random.random(300) ** 2 * 4 * shape.copy_bytes).astype(int)
            sizes = random.integers(1, 2 * line, 300) * np.where(random.random(300) < writes, -1, 1)
            requests = list(
                zip(*(x.tolist() for x in (addresses, sizes, random.integers(0, 5, 300))), strict=True)
            )
            flow, onward = serve(fast, requests)
            total += flow
            assert onward == plain.serve(requests)
            assert tuple(total) == plain.flow


@pytest.mark.parametrize("policy", ["lru", "fifo"])
@pytest.mark.parametrize("shapes", [[(64, 16)], [(16, 4), (48, 8), (100, 24)], [(1, 32), (128, 1), (64, 16)]])
def test_hit_counts_equal_pycachesims(policy, shapes):
    cachesim = pytest.importorskip("cachesim")
    addresses = (np.random.default_rng(0).zipf(1.1, 30_000) * 7919 % 50_021 * 64).tolist()
    peers = []
    for sets, ways in reversed(shapes):
        outer = peers[0] if peers else None
        peers.insert(
            0,
            cachesim.Cache(f"L{len(peers)}", sets, ways, 64, policy.upper(), load_from=outer, store_to=outer),
        )
    memory = cachesim.MainMemory()
    memory.load_to(peers[-1])
    memory.store_from(peers[-1])
    cachesim.CacheSimulator(peers[0], memory).load(addresses, length=8)

    requests = [(address, 8, 0) for address in addresses]
    for (sets, ways), peer in zip(shapes, peers, strict=True):
        _, onward = serve(LineCache(Geometry(sets, ways, 64, 64, policy)), requests)
        assert len(requests) - len(onward) == peer.stats()["HIT_count"] > 0
        assert len(onward) == peer.stats()["MISS_count"]
        requests = onward


def test_only_missing_sectors_are_fetched():
    flow, onward = serve(LineCache(Geometry(1, 1, 128, 32)), [(32, 4, 0), (0, 128, 0)])
    assert onward == [(32, 32, 0), (0, 32, 0), (64, 64, 0)]
    assert flow.fetched == 128


def test_a_write_leaves_when_it_is_evicted_or_else_at_once():
    requests = [(0, -32, 0), (0, -32, 0), (128, 32, 0)]
    assert serve(LineCache(Geometry(1, 1, 128, 32)), requests[:2])[1] == []
    assert serve(LineCache(Geometry(1, 1, 128, 32)), requests)[1] == [(0, -32, 0), (128, 32, 0)]
    assert serve(LineCache(Geometry(1, 1, 128, 32, write_back=False)), requests)[1] == requests


@pytest.mark.parametrize(("peers", "expected"), [(True, (64, 64, 0)), (False, (128, 0, 0))])
def test_partitions_ask_each_other_only_if_they_are_peers(peers, expected):
    cache = LineCache(Geometry(2, 2, 64, 64, copies=2, peers=peers), cores=4)
    assert serve(cache, [(0, 64, core) for core in range(4)])[0] == expected


def test_srrip_keeps_a_reused_line_through_a_scan_that_flushes_lru():
    requests = [(line * 64, 64, 0) for line in (0, 0, 1, 2, 3, 4, 0)]
    misses = {
        policy: len(serve(LineCache(Geometry(1, 4, 64, 64, policy)), requests)[1]) for policy in POLICIES
    }
    assert (misses["srrip"], misses["lru"]) == (5, 6)
