"""Seeded random compositions of parts, and shapes to run on them."""

import random

from chipsandbox.core import load_chip, load_workload

KIB = 1024


def random_chip(seed):
    pick = random.Random(seed)
    chip = load_chip("starter").without("vmem", "dma")
    registers = pick.random() < 0.5
    side = pick.choice([8, 16, 32] if registers else [32, 128, 256])
    chip = chip.with_values(
        {
            "cores": pick.choice([1, 2, 3, 8, 20, 132]),
            "dies": pick.choice([1, 1, 2]),
            "power_limit": pick.choice(["none", "none", "300 W"]),
            "mxu.count": pick.choice([1, 2, 4]),
            "mxu.rows": side,
            "mxu.cols": pick.choice([side, side // 2]),
            "mxu.dataflow": pick.choice(["ws", "os", "is"]),
            "mxu.overlap_weights": pick.random() < 0.8,
            "mxu.asynchronous": pick.random() < 0.5,
            "mxu.operands": pick.choice(["registers", "scratchpad"]) if registers else "scratchpad",
            "hbm.bandwidth": pick.choice([50e9, 800e9, 4e12]),
            "compiler.buffers": pick.choice(["auto", "auto", 1, 2]),
            "compiler.fusion": pick.random() < 0.8,
            "compiler.tile_menu": pick.choice(["powers_of_two", "halves", "fitted"]),
            "compiler.preload_weights": pick.choice(["none", "none", "none", "8 MiB"]),
        }
    )
    scratchpad = pick.random() < 0.8
    if registers:
        chip = chip.with_part("register_file", name="registers", capacity=pick.choice([64, 256]) * KIB)
    if pick.random() < 0.25:
        chip = chip.with_part("tensor_memory", name="tmem")
    if scratchpad:
        chip = chip.with_part(
            "scratchpad", "vmem", "core", capacity=pick.choice([64, 228, 4096, 65536]) * KIB
        )
    if pick.random() < 0.3 or not (scratchpad or registers):
        chip = chip.with_part("cache", "l1", "core", capacity=pick.choice([64, 2048]) * KIB)
    if pick.random() < 0.75:
        chip = chip.with_part("copy_engine", name="dma", multicast=pick.choice([1, 1, 2, 4]))
    for level in range(pick.choice([0, 1, 1, 3])):
        capacity = pick.choice([1, 6, 50]) * KIB * KIB << level
        chip = chip.with_part(
            "cache", f"l{level + 2}", "shared", capacity=capacity, partitions=pick.choice([1, 2])
        )
    if pick.random() < 0.25:
        chip = chip.with_part("scratchpad", "cmem", "shared", capacity=pick.choice([2, 128]) * KIB * KIB)
    if pick.random() < 0.25:
        chip = chip.with_part("sparse_core", name="sparsecore")
    return chip


def random_workload(seed, largest=3000):
    pick = random.Random(seed)

    def size():
        return max(1, round(largest ** (pick.random() ** 0.5)))

    kind, dtype = (
        pick.choice(["gemm"] * 4 + ["attention"] * 2 + ["elementwise", "conv", "gpt2"]),
        pick.choice(["bf16", "int8"]),
    )
    phase = pick.choice(["prefill", "decode"])
    params = {
        "gemm": {"m": size(), "n": size(), "k": size(), "batch": pick.choice([1, 1, 1, 5])},
        "attention": {
            "phase": phase,
            "batch": pick.choice([1, 3]),
            "seq": size(),
            "heads": 8,
            "kv_heads": pick.choice([1, 8]),
            "head_dim": pick.choice([64, 128]),
            "causal": pick.random() < 0.7,
        },
        "elementwise": {"elements": size() * size()},
        "conv": {"batch": 2, "channels": 64, "filters": 64, "groups": pick.choice([1, 64])},
        "gpt2": {"phase": phase, "seq": min(size(), 256)},
    }
    return load_workload(kind, dtype=dtype, **params[kind])
