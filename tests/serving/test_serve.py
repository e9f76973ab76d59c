import itertools
import json

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, serve, simulate

H100 = load_chip("h100")
SMALL = load_workload("llama3-8b")
LARGE = load_workload("llama3-70b", chips=4)


@pytest.mark.parametrize("split", [{}, {"chips": 4, "pipeline": 2}, {"chips": 2, "software": "vllm"}])
def test_one_user_waits_for_one_prefill_and_one_step_a_token(split):
    work = SMALL.with_params(**split)
    served = serve(
        H100, work, prompt=1000, output=201, users=1, scheduler={"request_time": 0, "prompt_token_time": 0}
    )
    decode = simulate(H100, work.with_params(phase="decode", seq=1100))
    assert served.next_token_s == pytest.approx(decode.time_s, rel=0.01)
    # A prefill that serves makes logits for its last token alone: 7% of this model's weights.
    assert served.first_token_s == pytest.approx(simulate(H100, work.with_params(seq=1000)).time_s, rel=0.1)
    assert served.request_s == pytest.approx(served.first_token_s + 200 * served.next_token_s)
    assert served.energy_per_token_j == pytest.approx(decode.energy_per_item_j, rel=0.1)


@pytest.mark.parametrize("users", [3, 64, 5000])
@pytest.mark.parametrize("spread", [0, 0.5])
def test_little_s_law_holds(users, spread):
    served = serve(H100, LARGE, prompt=2048, output=512, users=users, spread=spread)
    assert served.tokens_per_s / 512 * served.request_s == pytest.approx(users, rel=0.03)


def test_a_server_of_one_request_at_a_time_is_an_m_d_1_queue():
    alone = serve(H100, SMALL, 500, 50, users=1)
    waits_s = [
        serve(
            H100, SMALL, 500, 50, rate=0.5 / alone.request_s, seed=seed, scheduler={"max_batch": 1}
        ).request_s
        - alone.request_s
        for seed in range(8)
    ]
    # Pollaczek and Khinchine: at half load, the mean wait is half a service time.
    assert sum(waits_s) / len(waits_s) == pytest.approx(alone.request_s / 2, rel=0.15)


def test_open_and_closed_loads_of_one_size_agree():
    closed = serve(H100, LARGE, users=32, spread=0.3)
    opened = serve(H100, LARGE, rate=closed.requests_per_s, spread=0.3)
    assert opened.users == pytest.approx(32, rel=0.15)
    assert opened.usd_per_million_tokens == pytest.approx(closed.usd_per_million_tokens, rel=0.03)
    assert opened == serve(H100, LARGE, rate=closed.requests_per_s, spread=0.3)
    assert opened != serve(H100, LARGE, rate=closed.requests_per_s, spread=0.3, seed=1)


def test_more_users_get_cheaper_and_slower_tokens_until_the_cache_is_full_and_more_memory_moves_that():
    loads = [serve(H100, LARGE, users=users) for users in (1, 8, 64, 200, 400, 800)]
    # 4 x 80 GiB, less 141 GB of weights, at 320 KiB a token and 2,560 tokens a request.
    assert loads[0].most_users == pytest.approx((4 * 80 * 2**30 - 141e9) / (2560 * 320 * 2**10), rel=0.03)
    for fewer, more in itertools.pairwise(loads[:5]):
        assert more.usd_per_million_tokens < fewer.usd_per_million_tokens
        assert more.next_token_s > fewer.next_token_s
    *_, fitting, full, overfull = loads
    assert not fitting.warnings and "KV cache is full" in full.warnings[0]
    assert overfull.tokens_per_s == pytest.approx(full.tokens_per_s)
    assert overfull.first_token_s > 2 * full.first_token_s > 10 * fitting.first_token_s

    roomy = serve(H100.with_values({"hbm.capacity": "141 GiB"}), LARGE, users=400)
    assert not roomy.warnings and roomy.tokens_per_s > full.tokens_per_s


def test_a_load_that_cannot_be_served_says_so():
    flooded = serve(H100, LARGE, rate=1000)
    assert "cannot be served" in flooded.warnings[0] and flooded.first_token_s > 60
    assert flooded.power_w <= H100.power_limit * 1.001
    assert flooded.requests_per_s == pytest.approx(serve(H100, LARGE, users=1000).requests_per_s)
    with pytest.raises(SandboxError, match=r"weights take 131 GiB a chip.*Use more chips"):
        serve(H100, LARGE.with_params(chips=1), users=1)
    with pytest.raises(SandboxError, match="KV cache of 1,000,512 tokens"):
        serve(H100, LARGE, prompt=1_000_000, users=1)


def test_short_steps_bound_the_pause_that_a_long_prompt_causes():
    whole, cut = (
        serve(H100, SMALL, 16384, 256, users=8, spread=0.2, scheduler={"step_tokens": tokens})
        for tokens in (32768, 1024)
    )
    assert cut.longest_gap_s < whole.longest_gap_s / 8


def test_prefix_hits_skip_prefill_but_not_attention():
    cold, warm = (serve(H100, SMALL, 8192, 64, users=1, prefix_hits=hits) for hits in (0, 0.75))
    assert 0.25 < warm.first_token_s / cold.first_token_s < 0.35
    assert warm.next_token_s == pytest.approx(cold.next_token_s)


def test_drafts_help_a_small_batch_most_and_only_if_they_are_accepted():
    def gain(users, acceptance):
        plain = serve(H100, LARGE, 256, 512, users=users)
        return (
            plain.next_token_s
            / serve(H100, LARGE, 256, 512, users, drafts=3, acceptance=acceptance).next_token_s
        )

    tokens_a_step = (1 - 0.8**4) / (1 - 0.8)
    assert 0.8 * tokens_a_step < gain(1, 0.8) < tokens_a_step
    assert gain(256, 0.8) < 0.75 * gain(1, 0.8)
    assert gain(1, 0.0) < 1


def test_a_prefill_pool_of_another_chip_spares_decoding_the_stalls():
    together = serve(H100, LARGE, users=32)
    apart = serve(
        H100, LARGE, users=32, prefill_chip=load_chip("b200"), prefill_work=LARGE.with_params(chips=2)
    )
    step_s = simulate(H100, LARGE.with_params(phase="decode", batch=32, seq=2304)).time_s
    assert apart.next_token_s == pytest.approx(step_s, rel=0.05)
    assert apart.next_token_s < together.next_token_s and apart.chips == 6
    assert apart.usd_per_hour > 1.5 * together.usd_per_hour


def test_a_slow_prefill_pool_sets_the_rate():
    slow = load_chip("a100")
    served = serve(
        H100, SMALL.with_params(chips=4, data=4), 8192, 16, users=64, prefill_chip=slow, prefill_work=SMALL
    )
    assert served.requests_per_s == pytest.approx(
        1 / serve(slow, SMALL, 8192, 16, users=1).first_token_s, rel=0.05
    )


def test_copies_multiply_throughput_and_change_nothing_else():
    one, many = (
        serve(H100, SMALL, users=16),
        serve(H100, SMALL.with_params(chips=1024, data=1024), users=16384),
    )
    assert many.tokens_per_s == pytest.approx(1024 * one.tokens_per_s)
    assert many.usd_per_million_tokens == pytest.approx(one.usd_per_million_tokens)


def test_the_best_split_is_no_slower_than_given_ones_and_is_named():
    work = load_workload("llama3-70b", chips=16)
    best = serve(H100, work.with_params(split="best"), users=64)
    assert best.request_s <= min(serve(H100, work.with_params(data=n), users=64).request_s for n in (1, 2, 4))
    assert serve(H100, best.work, users=64).request_s == best.request_s
    assert simulate(H100, best.work).fits_memory


def test_dollars_follow_the_worked_example():
    # Llama 70B on four H100s at a batch of 128 was measured at 3,876 tokens a second: $0.29 a million
    # owned, and $0.85 rented at $2.95 an hour.
    work = LARGE.with_params(software="vllm")
    owned = serve(H100, work, prompt=16, output=1600, users=128)
    rented = serve(H100.with_values({"ownership.rent": 2.95}), work, prompt=16, output=1600, users=128)
    assert rented.usd_per_million_tokens == pytest.approx(4 * 2.95 / (rented.tokens_per_s * 3600) * 1e6)
    assert rented.usd_per_million_tokens == pytest.approx(0.85, rel=0.15)
    assert owned.usd_per_million_tokens == pytest.approx(0.29, rel=0.3)  # as near as the build cost is
    assert json.loads(json.dumps(owned.to_dict()))["usd_per_hour"] == owned.usd_per_hour


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "either users"),
        ({"users": 1, "rate": 1}, "either users"),
        ({"users": 0}, "users must be a whole number from 1"),
        ({"users": 10**12}, "users must be"),
        ({"rate": float("nan")}, "rate must be"),
        ({"users": 1, "prompt": 10**9}, "prompt must be"),
        ({"users": 1, "prefix_hits": 1.5}, "prefix_hits must be"),
        ({"users": 1, "scheduler": {"step_token": 1}}, "did you mean 'step_tokens'"),
        ({"users": 1, "prefill_work": LARGE}, "one model"),
        ({"users": 1, "prefill_chip": "h100"}, "not a chip"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, words):
    with pytest.raises(SandboxError, match=words):
        serve(H100, SMALL, **arguments)


@pytest.mark.parametrize("name", ["gemm", "resnet50", "serving"])
def test_only_language_models_are_served(name):
    with pytest.raises(SandboxError, match="not a language model"):
        serve(H100, load_workload(name), users=1)
