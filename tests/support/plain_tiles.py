"""Slow, plain twins of the tile kernels: a list for a cache, and a schedule written out step by step."""

import math


def tile_order(job):
    """Slab, row and column of each tile: down each column of a group of rows, group by group."""
    return [
        (slab, row, column)
        for slab in range(job.slabs)
        for top in range(0, job.tiles_m, job.group_rows)
        for column in range(job.tiles_n)
        for row in range(top, min(top + job.group_rows, job.tiles_m))
    ]


def dram_reads(job, cores, capacity_bytes, ways):
    """For each wave and step, the bytes that miss one shared cache. The list's end is the latest used."""
    softness = min(math.sqrt(2 * math.pi / ways) / 2, 0.9)
    tiles, blocks, misses = tile_order(job), [], []
    for first in range(0, len(tiles), cores):
        misses.append([0.0] * job.steps)
        for step in range(job.steps):
            for slab, row, column in tiles[first : first + cores]:
                for key, size in (
                    (("a", slab, row, step), job.block_bytes[0]),
                    (("b", slab, column, step), job.block_bytes[1]),
                ):
                    kept, distance = 0.0, 0.0
                    for place in range(len(blocks) - 1, -1, -1):
                        distance += blocks[place][1]
                        if blocks[place][0] == key:
                            kept = min(max(0.5 + (1 - distance / capacity_bytes) / (2 * softness), 0), 1)
                            del blocks[place]
                            break
                    misses[-1][step] += size * (1 - kept)
                    blocks.append((key, size))
                if step == job.steps - 1:
                    blocks.append((None, job.tile_store_bytes))
    return misses


def run_seconds(job, core, dram):
    """A product's time on cores that read straight from DRAM, without the launch."""
    latency_s = core.startup_s + core.stage_latency_s + dram.latency_s
    port_s = max(job.port_s, job.transfers * latency_s / core.in_flight)
    asks, multiplies, stores = ([[] for _ in range(core.cores)] for _ in range(3))
    vector_free, dram_free, storing = [0.0] * core.cores, 0.0, 0
    for first in range(0, job.tiles, core.cores):
        active = min(core.cores, job.tiles - first)
        turn_s = (
            job.request_bytes.sum() + job.tile_store_bytes * storing / active / job.steps
        ) / dram.bytes_per_s
        in_flight = max(job.depth - min(job.unit_s / (turn_s * active), 1), 1)
        pace_s = max(port_s, turn_s * active + latency_s / in_flight)
        for step in range(job.steps):
            for number in range(active):
                done, stored = multiplies[number], stores[number]
                buffer_free = done[-job.depth] if len(done) >= job.depth else 0.0
                asked = max(buffer_free, asks[number][-1] if asks[number] else 0.0)
                asks[number].append(asked + pace_s)
                dram_free = max(dram_free, asked) + turn_s
                start = max(max(dram_free, asked + port_s) + latency_s, done[-1] if done else 0.0)
                if step == 0 and len(stored) >= job.accumulator_sets:
                    start = max(start, stored[-job.accumulator_sets])
                done.append(start + job.unit_s)
        epilogues = [
            max(multiplies[number][-1] + job.fill_s, vector_free[number]) for number in range(active)
        ]
        for number, began in enumerate(epilogues):
            vector_free[number] = began + job.tile_vector_s
            leaving = max(began, stores[number][-1] if stores[number] else 0.0)
            stores[number].append(max(leaving + job.tile_store_s, vector_free[number]))
        storing = active
    drained = max(dram_free, epilogues[0]) + storing * job.tile_store_bytes / dram.bytes_per_s
    return max(drained, *(stored[-1] for stored in stores if stored)) + core.startup_s + dram.latency_s
