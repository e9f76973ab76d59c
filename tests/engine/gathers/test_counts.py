from dataclasses import replace

import numpy as np
import pytest
from support.plain_caches import plain_gather

from chipsandbox.core import SandboxError
from chipsandbox.core.engine.gathers import counts as gather_counts
from chipsandbox.core.engine.gathers import samples as gather_samples
from chipsandbox.core.engine.gathers.counts import count_traffic
from chipsandbox.core.engine.gathers.samples import Stream, miniature
from chipsandbox.core.engine.memory.lines import Geometry
from chipsandbox.core.workload.ops import Table

L1 = Geometry(64, 4, 128, 32, write_back=False, copies=16)
L2 = Geometry(1200, 16, 128, 32, copies=2, peers=True)


def stream_of(*tables, **changes):
    return replace(Stream(tables, 256, 256, False, 16, 0, 0), **changes)


def traced(rows, pooling=1):
    return Table(int(rows.max()) + 1, len(rows), pooling, trace=rows.astype(np.int64).tobytes())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"row_bytes": 100, "pooled_bytes": 200},
        {"row_bytes": 24, "pooled_bytes": 0},
        {"scatter": True, "pooled_bytes": 0},
        {"window": 50},
    ],
)
def test_an_exact_run_agrees_with_its_plain_twin(changes, monkeypatch):
    monkeypatch.setattr(gather_counts, "_CHUNK", 128)
    stream = stream_of(traced(np.random.default_rng(1).zipf(1.2, 1501) * 31 % 997, 7), cores=6, **changes)
    levels = (
        Geometry(3, 2, 64, 16, "fifo", False, 6),
        Geometry(8, 4, 128, 32, "srrip", True, 3),
        Geometry(5, 16, 256, 64, "lru", True, 2, True),
    )
    counts = count_traffic(stream, levels, exact=True)
    assert (counts.reads, list(counts.flows)) == plain_gather(stream, levels)


def test_uniform_lookups_hit_as_often_as_the_table_fits():
    cache = Geometry(512, 16, 128, 32)
    stream = stream_of(Table(4 * 4096, 10**6), pooled_bytes=0, rotate=1)  # it holds 4,096 rows
    for exact in (False, True):
        assert count_traffic(stream, (cache,), exact).flows[0].fetched == pytest.approx(
            0.75 * 256e6, rel=0.01
        )


@pytest.mark.parametrize(
    "stream",
    [
        stream_of(Table(10**7, 300_000, 16, 1.05)),
        stream_of(Table(10**7, 200_000, 1, 0.8), row_bytes=200, pooled_bytes=200),
        stream_of(Table(10**6, 300_000, 4, 1.05), row_bytes=32, pooled_bytes=32),
        stream_of(Table(10**6, 200_000, 4, 1.05), scatter=True, pooled_bytes=0),
        stream_of(Table(10**6, 300_000, 4, 1.05), window=2048, cores=2),
        stream_of(Table(30_000, 150_000, 8, 0.9), rotate=2, other_bytes=1e6),
        stream_of(*(Table(10**power, 2000 * power**2, power**2, 1.05) for power in range(1, 8))),
    ],
)
@pytest.mark.parametrize("policy", ["lru", "srrip"])
def test_a_sample_is_within_two_percent_of_the_exact_run(stream, policy):
    levels = (replace(L2, policy=policy),) if stream.window else (L1, replace(L2, policy=policy))
    sampled, exact = count_traffic(stream, levels, False), count_traffic(stream, levels, True)
    assert sampled != exact
    assert sampled.reads == pytest.approx(exact.reads, rel=0.02)
    for ours, true in zip(sampled.flows, exact.flows, strict=True):
        assert ours == pytest.approx(true, abs=0.02 * sum(true))


@pytest.mark.parametrize("skew", [0.0, 1.05, 3.0])
@pytest.mark.parametrize("size", [10**6, 2**31])
def test_a_sample_does_not_grow_with_the_lookups_the_table_or_the_cache(size, skew):
    for levels in ((L1,), (L1, L2), (replace(L2, sets=10**9),)):
        sample = miniature(stream_of(Table(100 * size, size, 16, skew)), levels)
        assert sample.tables[0].lookups <= 1.3 * gather_samples.SAMPLE_LOOKUPS
        assert sample.levels[-1].lines <= 2**20


def test_steady_state_keeps_what_the_rotation_and_other_traffic_leave():
    def fetched(**changes):
        stream = stream_of(traced(np.arange(3000)), pooled_bytes=0, cores=1, **changes)
        return count_traffic(stream, (Geometry(512, 16, 128, 32),), True).flows[0].fetched / 256

    assert fetched() == 3000
    assert fetched(rotate=1) == 0
    assert fetched(rotate=2) == 3000  # a loop longer than an LRU cache never hits
    assert fetched(rotate=1, other_bytes=1000 * 256) == 0
    assert 0 < fetched(rotate=1, other_bytes=1200 * 256) < 3000
    assert fetched(rotate=1, other_bytes=1e15) == 3000


def test_partitions_take_turns_as_briefly_in_a_sample_as_in_the_real_run():
    stream = stream_of(Table(30_000, 600_000, 100), cores=100)
    sampled, exact = (count_traffic(stream, (L2,), exact).flows[0] for exact in (False, True))
    assert sampled.fetched == pytest.approx(exact.fetched, rel=0.03)


def test_a_sample_too_short_for_its_results_to_fill_the_cache_says_so():
    assert "too short" in count_traffic(stream_of(Table(4000, 30_000_000, 1000)), (L2,), False).doubts[0]
    assert not count_traffic(stream_of(Table(4000, 30_000_000, 1)), (L2,), False).doubts


def test_a_strided_trace_keeps_its_conflicts():
    stream = stream_of(traced(np.arange(50_000) % 40 * 600), pooled_bytes=0)  # 40 rows in one 16-way set
    counts = count_traffic(stream, (replace(L2, copies=1, peers=False),), False)
    assert (counts.flows[0].fetched, counts.doubts) == (50_000 * 256, ())


def test_a_long_trace_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr(gather_samples, "TRACE_LOOKUPS", 50_000)
    stream = stream_of(traced(np.random.default_rng(0).integers(0, 10**5, 200_000)))
    sampled, exact = count_traffic(stream, (L2,), False), count_traffic(stream, (L2,), True)
    assert "trace" in sampled.doubts[0] and not exact.doubts
    assert sampled.flows[0].fetched == pytest.approx(exact.flows[0].fetched, rel=0.02)


def test_an_exact_run_past_its_limits_is_refused():
    with pytest.raises(SandboxError, match="fewer lookups"):
        count_traffic(stream_of(Table(100, 2**31)), (L2,), True)
    with pytest.raises(SandboxError, match="smaller caches"):
        count_traffic(stream_of(Table(100, 10)), (replace(L2, sets=10**8),), True)
