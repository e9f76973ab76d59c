"""The flat records that carry a chip, an op and its plan into the kernels."""

from typing import Any

import numpy as np

Record = Any  # one row of a table below; numba reads its fields as attributes
Table = Any  # an array of such rows, or of numbers

# An op's operands. A is shared along a row of tiles and B down a column; EXTRA is read, and OUT
# written, by one tile only.
A, B, EXTRA, OUT = range(4)
MATMUL, ATTENTION, VECTOR, GATHER = range(4)
WEIGHT_STATIONARY, OUTPUT_STATIONARY, INPUT_STATIONARY = range(3)
POWERS_OF_TWO, HALVES, FITTED = range(3)
# Where a core keeps the operands of its next steps, and its accumulators.
IN_SCRATCHPAD, IN_CACHE, IN_REGISTERS, IN_TENSOR_MEMORY = range(4)

ACCUMULATOR_BYTES = 4.0
NO_PART = -1  # indexes the spare last column of per-part arrays


def record(integers: str, reals: str, **arrays: int) -> np.dtype[Any]:
    fields: list[Any] = [(name, np.int64) for name in integers.split()]
    fields += [(name, np.float64) for name in reals.split()]
    fields += [(name, np.float64, (length,)) for name, length in arrays.items()]
    return np.dtype((np.record, fields))


# One core, and the compiler's options. The "stage" is the memory that operands wait in.
MACHINE = record(
    """cores units rows cols dataflow overlap_weights operands_in_registers asynchronous
    stage accumulators tmem_lanes tmem_columns has_copy_engine in_flight multicast chain prefetch_site
    tile_menu forced_buffers may_split split_ungrouped softmax_overlap
    matrix_part vector_part register_part tmem_part copy_part stage_part port_part""",
    """clock_hz weight_rows matrix_efficiency alu_per_s exp_per_s register_bytes tmem_bytes_per_s
    stage_bytes_per_s stage_latency_s port_bytes_per_s store_bytes_per_s
    startup_s issue_s max_transfer_bytes granule_bytes
    barrier_s launch_s split_s attention_setup_s regroup_s
    limit_w idle_w burst_s power_exponent stage_j_per_byte""",
)

# A memory that cores queue for. The first `chain` of them are the caches in order and then main
# memory; the rest are scratchpads. A cache has `domains` independent copies or partitions, each of
# `capacity_bytes`; with `peers`, they serve each other's misses. `remote_share` is the part of a
# tensor in this memory that a core has to fetch: less than all for the cores' own scratchpads.
MEMORY = record(
    "part is_cache is_dram is_private domains peers write_back latency_bound",
    "capacity_bytes softness bytes_per_s rated_bytes_per_s latency_s remote_share write_cost j_per_byte",
)

# One op after fusion. Attention has m query rows and k positions in each of `batch` KV heads, n value
# columns and `depth` key columns. A vector op has m elements.
TASK = record(
    """kind m n k batch depth q_len window causal passes
    tile_m tile_n tile_k block twin prefetch_from preloads""",
    """rate mac_j a_element_bytes b_element_bytes out_element_bytes useful_macs convert_a convert_b
    alu_ops exp_ops budget_bytes prefetch_bytes""",
    size_bytes=4,
    moved=4,  # the share of each operand that is not already in this core's scratchpad
)

# A plan and what its steps cost. Tiles are numbered down groups of `group_rows` rows, column by
# column, then slab by slab (a slab is one batch entry and one part of a split K). Core c takes tiles
# c, c + cores and so on. Figures are for one step of one core unless they say "tile".
JOB = record(
    """tile_m tile_n tile_k pack split buffers resident group_rows tiles_m tiles_n entries slabs
    tiles steps waves depth accumulator_sets is_block""",
    """work_share matrix_s stream_s operand_s unit_s vector_s overlap_s port_s transfers load_bytes
    padded_macs alu_ops exp_ops stage_read_bytes register_read_bytes accumulator_bytes
    fill_s tile_setup_s tile_vector_s tile_store_s tile_store_bytes reduce_s preload_bytes
    buffer_bytes stage_space_bytes register_space_bytes tmem_space_bytes estimate_s""",
    request_bytes=3,  # asked of the memories, after multicast
    block_bytes=2,  # one step of one panel
    first_bytes=2,  # a panel's distinct bytes, spread over the steps
)
