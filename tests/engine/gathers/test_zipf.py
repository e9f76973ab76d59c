import numpy as np
import pytest

from chipsandbox.core.engine.gathers.zipf import draw_rows, total_weight


def draw(count, rows, skew, *, stride=1.0, layout=0, seed=0, balanced=False):
    out = np.empty(count, np.int64)
    draw_rows(out, rows, skew, stride, layout, seed, balanced)
    return out


# For 40 M rows: the share of lookups that go to the hottest 0.1%, 1% and 10%, and the expected share of
# distinct rows, the sum of 1 - (1 - p)**n over n, in 2**16 and 2**20 lookups.
@pytest.mark.parametrize(
    ("skew", "hot", "distinct"),
    [
        (0.0, (0.001, 0.010, 0.100), (0.999, 0.987)),
        (0.8, (0.231, 0.382, 0.621), (0.891, 0.756)),
        (0.9, (0.403, 0.559, 0.754), (0.747, 0.585)),
        (1.05, (0.719, 0.824, 0.917), (0.430, 0.293)),
        (1.2, (0.917, 0.958, 0.984), (0.186, 0.107)),
    ],
)
def test_a_large_table_has_the_expected_hot_and_distinct_rows(skew, hot, distinct):
    rows = 40_000_000
    shares = [
        total_weight(rows // part, skew, 1.0) / total_weight(rows, skew, 1.0) for part in (1000, 100, 10)
    ]
    assert shares == pytest.approx(hot, abs=6e-4)
    for count, expected in zip((2**16, 2**20), distinct, strict=True):
        found = 1 + np.count_nonzero(np.diff(np.sort(draw(count, rows, skew))))
        assert found / count == pytest.approx(expected, abs=5e-4 + 1.5 / count**0.5)


@pytest.mark.parametrize("skew", [0.0, 0.3, 1.0, 1.0000001, 1.05, 2.5])
@pytest.mark.parametrize(("stride", "balanced"), [(1.0, False), (1.0, True), (7.5, True)])
def test_each_rank_is_drawn_as_often_as_its_weight_says(skew, stride, balanced):
    rows, count = 50, 200_000
    weights = ((np.arange(rows) + 0.5) * stride + 0.5) ** -skew
    assert total_weight(rows, skew, stride) == pytest.approx(weights.sum(), rel=1e-7)
    found = np.bincount(draw(count, rows, skew, stride=stride, balanced=balanced))
    expected = count * weights / weights.sum()
    assert len(found) == rows
    assert (abs(np.sort(found)[::-1] - expected) < 4 * expected**0.5).all()


def test_the_seed_changes_the_draws_and_the_layout_moves_the_hot_rows():
    def hottest(rows):
        return np.argsort(np.bincount(rows))[-3:].tolist()

    first = draw(20_000, 10**5, 1.2)
    assert (first == draw(20_000, 10**5, 1.2)).all()
    assert (first != draw(20_000, 10**5, 1.2, seed=1)).any()
    assert hottest(first) == hottest(draw(20_000, 10**5, 1.2, seed=1))
    assert hottest(first) != hottest(draw(20_000, 10**5, 1.2, layout=1))


def test_hot_rows_are_scattered_over_the_table_and_the_sets():
    rows, counts = np.unique(draw(2**18, 10**7, 1.05), return_counts=True)
    hot = rows[np.argsort(counts)[-1600:]]
    for bins in (hot * 16 // 10**7, hot % 16):
        assert abs(np.bincount(bins) - 100).max() < 40


@pytest.mark.parametrize("rows", [1, 2, 3, 2**40])
@pytest.mark.parametrize("skew", [0.0, 1e-9, 1.0, 10.0])
def test_rows_stay_within_the_table(rows, skew):
    found = draw(2000, rows, skew, stride=3.0)
    assert 0 <= found.min() <= found.max() < rows
