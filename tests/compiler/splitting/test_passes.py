"""What each way of splitting does to a model's work, memory and traffic, against hand calculations."""

import itertools
import random

import pytest
from support.graphs import assert_well_formed, share

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.compiler.splitting.choices import degrees, needs_bytes, options_of, sizer_of
from chipsandbox.core.compiler.splitting.experts import busiest_load
from chipsandbox.core.compiler.splitting.memory import most_bytes
from chipsandbox.core.compiler.splitting.share import share_of
from chipsandbox.core.compiler.splitting.stages import bubble, in_flight
from chipsandbox.core.compiler.splitting.turns import turns_of
from chipsandbox.core.formats.software import load_software
from chipsandbox.core.formats.workloads.loading import workload_presets
from chipsandbox.core.workload.ops import Collective, Routing
from chipsandbox.core.workload.software import Software
from chipsandbox.core.workload.splits import Divisible, Split

WEIGHTS = 70_553_706_496
LAYER_WEIGHTS = 855_654_400
STREAM_BYTES = 2048 * 8192 * 2


def llama(**params):
    return share(load_workload("llama3-70b", **params))


def exchanges(graph, degree):
    """How often each kind runs, and the bytes of its full buffers in all."""
    found = {}
    for block in graph.blocks:
        for op in block.ops:
            if isinstance(op, Collective) and op.degree == degree:
                count, size_bytes = found.get(op.kind, (0, 0))
                whole_bytes = max(op.source.size_bytes, op.out.size_bytes)
                found[op.kind] = (count + block.repeat, size_bytes + block.repeat * whole_bytes)
    return found


def random_split(pick, work, whole):
    options = options_of({}, Divisible.of(work.forward()), whole, work.trains)._asdict()
    chosen = {name: pick.choice(values) for name, values in options.items()}
    return whole._replace(**chosen, micro_batches=whole.micro_batch // chosen["micro_batch"])


def useful_flops(graph):
    return sum(block.repeat * op.flops for block in graph.blocks if not block.recomputed for op in block.ops)


@pytest.mark.parametrize(
    "name", [name for name, work in workload_presets().items() if "split" in work.params]
)
def test_any_split_is_well_formed_and_does_the_model_s_useful_work_once(name):
    pick, model = random.Random(name), load_workload(name, batch=24)
    for phase in next(parameter for parameter in model.parameters if parameter.name == "phase").choices:
        work = model.with_params(phase=phase)
        counts = Divisible.of(work.forward())
        whole = pick.choice(list(degrees(work.params, counts, pick.choice([6, 8, 48, 256]))))
        split = random_split(pick, work, whole)
        graph = share(work.with_params(**split.params())).graph
        assert_well_formed(graph)
        # Where a kind of layer does not divide among the stages, the one simulated has a slightly other mix.
        is_even = all(block.repeat % split.pipeline == 0 for block in work.forward().blocks if block.layers)
        expected = pytest.approx(work.graph().flops, rel=1e-6 if is_even else 0.02)
        assert useful_flops(graph) * graph.chips == expected, split
        assert graph.items == work.graph().items


def test_chips_beyond_the_kv_heads_repeat_the_cache():
    caches = [llama(phase="decode", chips=chips).memory.kv_cache_bytes for chips in (1, 8, 32)]
    assert caches == [80 * 2048 * 2 * 128 * 2 * heads for heads in (8, 1, 1)]


def test_sequence_parallelism_swaps_each_sum_for_a_scatter_and_a_gather():
    plain, divided = (llama(chips=8, sequence_parallel=on).graph for on in (False, True))
    assert exchanges(plain, "tensor") == {"all_reduce": (161, 161 * STREAM_BYTES)}
    assert exchanges(divided, "tensor") == dict.fromkeys(
        ("reduce_scatter", "all_gather"), (161, 161 * STREAM_BYTES)
    )


def test_sequence_parallelism_divides_all_that_training_saves():
    one, plain, divided = (
        llama(phase="train", chips=chips, sequence_parallel=on).memory.activations_bytes
        for chips, on in ((1, False), (8, False), (8, True))
    )
    assert divided == pytest.approx(one / 8, rel=0.05)
    assert plain - divided == pytest.approx(80 * 4 * STREAM_BYTES * 7 / 8, rel=0.02)  # two norms, in and out


def test_the_optimizer_and_the_sum_of_gradients_run_once_a_step():
    for batch in (2, 64):
        graph = llama(phase="train", batch=batch, micro_batch=1, chips=2, data=2).graph
        updates = [block for block in graph.blocks if block.phase == "update"]
        assert sum(block.repeat * op.elements for block in updates for op in block.ops) == WEIGHTS
        assert exchanges(graph, "data")["all_reduce"][1] == 2 * WEIGHTS


def test_training_keeps_sixteen_bytes_a_weight_and_sharding_divides_them():
    copies = {"phase": "train", "batch": 64, "chips": 64, "data": 64}
    assert llama(**copies).memory[:2] == (2 * WEIGHTS, 14 * WEIGHTS)
    assert llama(**copies, shard=True).memory[:2] == pytest.approx((2 * WEIGHTS / 64, 14 * WEIGHTS / 64))
    assert llama(**copies, software="megatron").memory[:2] == pytest.approx(
        (2 * WEIGHTS, (2 + 12 / 64) * WEIGHTS)
    )


def test_sharding_gathers_the_weights_twice_for_each_micro_batch():
    moved = exchanges(
        llama(phase="train", batch=24, micro_batch=1, chips=8, data=8, shard=True).graph, "data"
    )
    assert moved["all_gather"][1] == pytest.approx(3 * 2 * 2 * WEIGHTS)
    assert moved["reduce_scatter"][1] == pytest.approx(3 * 2 * WEIGHTS)


def test_full_recomputation_keeps_only_each_layer_s_input():
    kept, some, inputs = (llama(phase="train", recompute=what) for what in ("none", "attention", "full"))
    assert kept.memory.activations_bytes > some.memory.activations_bytes > inputs.memory.activations_bytes
    one_layer_and_logits = inputs.memory.activations_bytes - 80 * STREAM_BYTES
    assert 0 < one_layer_and_logits < kept.memory.activations_bytes / 20
    again = [block for block in inputs.graph.blocks if block.recomputed]
    layers = [block for block in llama().graph.blocks if block.layers]
    assert [[op.flops for op in b.ops] for b in again] == [[op.flops for op in b.ops] for b in layers]


def test_a_stage_holds_its_layers_and_one_end_of_the_model():
    stage = llama(phase="decode", batch=8, micro_batch=2, chips=4, pipeline=4)
    assert stage.memory.weights_bytes == pytest.approx(2 * (20 * LAYER_WEIGHTS + 128_256 * 8192), rel=1e-6)
    assert stage.memory.kv_cache_bytes == 8 * 20 * 2048 * 2 * 8 * 128 * 2
    assert exchanges(stage.graph, "pipeline") == {"send": (4, 8 * 8192 * 2)}
    assert "80 layers do not split evenly" in llama(chips=3, pipeline=3).graph.warnings[0]


@pytest.mark.parametrize(
    ("stages", "count", "chunks"), list(itertools.product((2, 5), (1, 3, 5, 20), (1, 3)))
)
def test_the_bubble_and_the_activations_in_flight_are_those_of_the_turns_played_out(stages, count, chunks):
    split = Split(pipeline=stages, micro_batches=count, interleave=chunks)
    turns = turns_of(split, 1.0, 2.0)
    assert max(turn.end_s for turn in turns) == pytest.approx(3 * count * (1 + bubble(split)))
    for stage in range(stages):
        held = itertools.accumulate(-1 if turn.backward else 1 for turn in turns if turn.stage == stage)
        assert max(held) / chunks == pytest.approx(in_flight(split, stage))


def test_experts_across_copies_exchange_tokens_twice_a_layer():
    dealt = share(load_workload("mixtral-8x7b", batch=8, chips=8, data=8, expert=8))
    count, size_bytes = exchanges(dealt.graph, "expert")["all_to_all"]
    assert count == 2 * 32 and size_bytes / count == pytest.approx(2048 * 2 * 4096 * 2, rel=0.03)
    experts_bytes = 32 * 8 * 3 * 4096 * 14336 * 2
    whole_bytes = share(load_workload("mixtral-8x7b")).memory.weights_bytes
    assert dealt.memory.weights_bytes == pytest.approx(whole_bytes - experts_bytes * 7 / 8)


def test_the_busiest_group_s_load_is_that_of_tokens_choosing_at_random():
    pick, experts, visits, reached = random.Random(0), [], [], []
    for _ in range(300):
        chosen = [expert for _ in range(16) for expert in pick.sample(range(128), 8)]
        groups = [[expert for expert in chosen if expert % 8 == group] for group in range(8)]
        experts.append(max(len(set(group)) for group in groups))
        visits.append(max(map(len, groups)))
        reached.append(len(set(chosen)))
    expected = (sum(experts) / sum(reached), sum(visits) / (300 * 16 * 8))
    assert busiest_load(Routing(128, 8, 16), 8, 1) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("llama3-8b", {"chips": 8, "pipeline": 3}, r"pipeline \(3\) x data \(1\) must divide chips \(8\)"),
        ("llama3-8b", {"chips": 4, "data": 4, "batch": 6}, r"data \(4\) must divide batch \(6\)"),
        ("llama3-8b", {"batch": 6, "micro_batch": 4}, r"micro_batch \(4\) must divide batch \(6\)"),
        ("llama3-8b", {"chips": 16, "pipeline": 16, "interleave": 4}, r"at most the model's layers \(32\)"),
        ("llama3-8b", {"chips": 2, "expert": 2}, "no experts"),
        ("mixtral-8x7b", {"chips": 3, "expert": 3}, r"expert \(3\) must divide the model's experts \(8\)"),
        ("mixtral-8x7b", {"chips": 2, "expert": 4}, r"expert \(4\) must divide a stage's chips"),
        ("llama3-8b", {"chips": 8, "pipeline": 3, "split": "best"}, "must divide chips"),
        ("llama3-8b", {"chips": 10**6}, "65,536"),
    ],
)
def test_an_impossible_split_says_which_number_must_divide_which(name, params, words):
    with pytest.raises(SandboxError, match=words):
        load_workload(name, **params)


@pytest.mark.parametrize("name", [name for name, work in workload_presets().items() if work.splits])
def test_the_shortcuts_agree_with_the_passes(name):
    model = load_workload(name)
    phases = next((parameter.choices for parameter in model.parameters if parameter.name == "phase"), ())
    for work in [model.with_params(phase=phase) for phase in phases if phase != "train"] or [model]:
        # A host's time sends the graph through every pass, and changes none of its memory.
        assert share(work).graph is work.forward()
        assert share(work).memory == share_of(work, work.given_split(), load_software("vllm")).memory
        for chips in (2, 3, 8, 21, 160):
            needed_bytes = share(work.with_params(chips=chips)).memory.total_bytes
            bound_bytes = most_bytes(work.forward(), chips)
            assert needed_bytes <= bound_bytes * (1 + 1e-6), chips  # a share is rounded up to whole elements
            assert chips > 3 or bound_bytes < 1.25 * needed_bytes


@pytest.mark.parametrize(
    ("name", "phase"), [("llama3-70b", "train"), ("llama3-70b", "decode"), ("deepseek-v3", "train")]
)
def test_the_quick_estimate_of_memory_is_near_that_of_the_passes(name, phase):
    pick, work, software = random.Random(0), load_workload(name, phase=phase, batch=64), Software()
    counts, sizer = Divisible.of(work.forward()), sizer_of(work, software, 0)
    for whole in pick.sample([split for split in degrees(work.params, counts, 64) if split.tensor <= 8], 6):
        split = random_split(pick, work, whole)
        assert sizer.needs_bytes(split) == pytest.approx(needs_bytes(work, split, software, 0), rel=0.1), (
            split
        )
