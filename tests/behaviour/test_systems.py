"""What must emerge when a model is split among chips."""

import itertools

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate


def train(chip=None, name="llama3-70b", **params):
    return simulate(chip or load_chip("h100"), load_workload(name, phase="train", **params))


def share_of(result, loss):
    return result.losses.get(loss, 0.0) / result.time_s


def test_tensor_parallelism_past_the_domain_is_bound_by_exchanges():
    work, chip = load_workload("llama3-70b", batch=4, chips=32), load_chip("h100")
    inside = simulate(chip, work.with_params(chips=8))
    past, joined = simulate(chip, work), simulate(chip.with_values({"nvlink.domain": 32}), work)
    assert share_of(inside, "collectives") < 0.35 and share_of(past, "collectives") > 0.5
    assert past.parts["nic"].read_bytes > 0 == joined.parts["nic"].read_bytes
    slow = chip.with_values({"nic.bandwidth": "100 Gb/s"})
    assert simulate(slow, work).time_s > inside.time_s


@pytest.mark.parametrize(("count", "interleave"), [(1, 1), (4, 1), (32, 1), (8, 4)])
def test_the_bubble_is_the_closed_form(count, interleave):
    result = train(batch=count, micro_batch=1, chips=4, pipeline=4, interleave=interleave)
    idle = 3 / interleave
    passing_s = result.time_s - result.system.update_s
    assert result.losses["bubble"] / passing_s == pytest.approx(idle / (count + idle), rel=0.07)


def test_gathers_of_weights_stop_hiding_on_a_slow_network():
    params = {"batch": 256, "chips": 64, "data": 64, "shard": True}
    fast = train(**params)
    slow = train(load_chip("h100").with_values({"nic.bandwidth": "25 Gb/s"}), **params)
    (hidden,), (exposed,) = fast.system.traffic, slow.system.traffic
    assert hidden.exposed_s < 0.15 * hidden.wire_s and share_of(fast, "collectives") < 0.05
    assert share_of(slow, "collectives") > 0.5 and exposed.wire_s < slow.time_s < 1.1 * exposed.wire_s


def test_recomputing_costs_a_forward_pass_and_adds_no_useful_flops():
    kept, again = (train(name="llama3-8b", batch=8, recompute=what) for what in ("none", "full"))
    assert again.flops == kept.flops
    assert again.losses["recompute"] == pytest.approx(kept.system.forward_s, rel=0.15)


def test_a_stack_s_cost_is_a_loss_of_its_own_on_any_chip():
    for name, stack in itertools.product(("h100", "tpu-v5p"), ("vllm", "sglang", "trtllm")):
        work = load_workload("llama3-8b", phase="decode", batch=8)
        limit, real = (simulate(load_chip(name), work.with_params(software=each)) for each in ("none", stack))
        assert not limit.losses.get("software") and limit.system.software == "The hardware's limit"
        # All the added time is the stack's. More weights may be prefetched under its slower kernels.
        hidden_s = limit.losses["bandwidth:hbm"] - real.losses["bandwidth:hbm"]
        assert real.time_s > limit.time_s
        assert real.losses["software"] - hidden_s == pytest.approx(real.time_s - limit.time_s, rel=0.02)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("llama3-70b", {"phase": "train", "batch": 64, "chips": 32, "software": "megatron"}),
        ("mixtral-8x7b", {"phase": "decode", "batch": 64, "chips": 8}),
    ],
)
def test_the_best_split_fits_and_is_about_as_fast_as_any_plain_one(name, params):
    chip, work = load_chip("h100"), load_workload(name, **params)
    best = simulate(chip, work.with_params(split="best"))
    assert best.fits_memory
    assert simulate(chip, work.with_params(**best.system.split.params())).time_s == best.time_s
    for pipeline, data, micro_batch in itertools.product((1, 2, 4), (1, 2, 8), (0, 1)):
        try:
            other = simulate(chip, work.with_params(pipeline=pipeline, data=data, micro_batch=micro_batch))
        except SandboxError:
            continue
        assert not other.fits_memory or best.time_s < 1.02 * other.time_s


def test_the_best_split_keeps_what_was_set():
    split = train(batch=64, chips=64, split="best", pipeline=2, micro_batch=2, recompute="full").system.split
    assert (split.pipeline, split.micro_batch, split.recompute, split.chips) == (2, 2, "full", 64)


@pytest.mark.parametrize(
    ("chip", "name", "params"),
    [
        ("h100", "llama3-70b", {"phase": "train", "batch": 4}),
        ("h100", "llama3-70b", {"phase": "decode", "batch": 1, "seq": 2**23}),
        ("tpu-v5e", "gpt3-175b", {"phase": "decode", "batch": 64}),
        ("groq", "llama3-8b", {"phase": "decode"}),
        ("h100", "deepseek-v3", {"phase": "decode", "batch": 256, "seq": 65536}),
    ],
)
def test_the_best_split_fits_on_the_chips_said_to_be_needed(chip, name, params):
    chip, work = load_chip(chip), load_workload(name, **params)
    alone = simulate(chip, work)
    least = sum(alone.system.stages[0].memory) - alone.system.stages[0].memory.activations_bytes
    assert not alone.fits_memory and 1 <= alone.chips_needed * alone.system.capacity_bytes / least < 1.6
    enough = simulate(chip, work.with_params(chips=alone.chips_needed, split="best"))
    assert enough.fits_memory and enough.chips_needed == alone.chips_needed


def test_a_cache_that_no_split_can_divide_is_said_to_be_so():
    result = simulate(load_chip("groq"), load_workload("llama3-8b", phase="decode", seq=2**22))
    assert result.chips_needed == 0 and "no number of chips" in result.warnings[0]
