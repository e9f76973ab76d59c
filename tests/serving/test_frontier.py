import itertools

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, serve, serving_frontier
from chipsandbox.core.serving.frontier import best_serving
from chipsandbox.core.serving.traffic import Traffic

H100 = load_chip("h100")
WORK = load_workload("llama3-70b", software="vllm")


@pytest.fixture(scope="module")
def frontier():
    return serving_frontier(H100, WORK, prompt=2048, output=512, max_chips=16)


def test_each_point_is_slower_and_cheaper_than_the_last_and_can_be_served_again(frontier):
    assert len(frontier) > 8
    for fast, slow in itertools.pairwise(frontier):
        assert fast.next_token_s < slow.next_token_s
        assert fast.usd_per_million_tokens > slow.usd_per_million_tokens
    for point in frontier[::4]:
        assert point.chips <= 16 and serve(H100, point.work, users=point.users) == point


def test_no_split_or_load_beats_the_frontier(frontier):
    for (chips, pipeline), users in itertools.product(
        [(4, 1), (8, 1), (8, 2), (8, 4), (16, 1), (16, 2)], (2, 32, 128)
    ):
        rival = serve(H100, WORK.with_params(chips=chips, pipeline=pipeline), users=users)
        assert any(
            point.next_token_s <= rival.next_token_s * 1.02
            and point.usd_per_million_tokens <= rival.usd_per_million_tokens * 1.02
            for point in frontier
        ), rival.summary


def test_more_memory_moves_the_cheap_end():
    def cheapest(chip):
        rented = chip.with_values({"ownership.rent": 3})
        return serving_frontier(rented, WORK, prompt=1024, output=2048, max_chips=2)[
            -1
        ].usd_per_million_tokens

    assert cheapest(H100.with_values({"hbm.capacity": "141 GiB"})) < cheapest(H100) / 2


def test_the_cheapest_at_a_speed_just_meets_it(frontier):
    best = best_serving(H100, WORK, Traffic(), speed=40, max_chips=16)
    assert 40 <= best.tokens_per_s_per_user < 42
    assert all(
        best.usd_per_million_tokens <= point.usd_per_million_tokens
        for point in frontier
        if point.tokens_per_s_per_user >= 40
    )
    with pytest.raises(SandboxError, match="no deployment reaches 5000 tokens a second"):
        best_serving(H100, WORK, Traffic(), speed=5000, max_chips=16)


def test_a_limit_on_the_first_token_is_kept_and_progress_ends_at_one(frontier):
    seen = []
    limited = serving_frontier(H100, WORK, max_chips=16, max_first_token="400 ms", progress=seen.append)
    assert max(point.first_token_s for point in limited) <= 0.4 < frontier[-1].first_token_s
    assert seen == sorted(seen) and seen[-1] == 1
    with pytest.raises(SandboxError, match="first token within 1 ms"):
        serving_frontier(H100, WORK, max_chips=4, max_first_token=0.001)


def test_too_few_chips_are_refused():
    with pytest.raises(SandboxError, match=r"no split within max_chips.*weights take"):
        serving_frontier(H100, WORK, max_chips=1)
