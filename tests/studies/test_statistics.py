import numpy as np
import pytest
from scipy import stats
from studies.equals import BRIEFLY, LAKE, Salted

import qwise as qw
from qwise.base.differences import differences
from qwise.base.statistics import median_interval


def test_paired_intervals_are_scipys_at_the_corrected_level():
    rng = np.random.default_rng(0)
    scores = dict(zip("abc", rng.normal(size=(3, 12)) + 5 * rng.normal(size=12), strict=True))
    found = differences(scores)
    assert [(pair.a, pair.b) for pair in found] == [("a", "b"), ("a", "c"), ("b", "c")]
    for pair in found:
        expected = stats.ttest_rel(scores[pair.a], scores[pair.b]).confidence_interval(1 - 0.05 / 3)
        assert (pair.low, pair.high) == pytest.approx(expected)


@pytest.mark.parametrize("count", [6, 7, 30, 101])
def test_the_interval_of_a_median_is_scipys(count):
    samples = np.random.default_rng(count).normal(size=count)
    expected = np.median(samples), *stats.quantile_test(samples).confidence_interval()
    assert median_interval(samples) == pytest.approx(expected)


def test_endless_runs_get_a_sign_test():
    a, b = np.array([[1.0] * 9 + [-np.inf], [-np.inf] * 6 + [1.0] * 3 + [-np.inf]])
    [pair] = differences({"a": a, "b": b})
    assert (pair.test, pair.above, pair.below, pair.real) == ("sign", 6, 0, True)  # p = 2 / 64
    assert not differences({"a": a[1:], "b": b[1:]})[0].real  # p = 2 / 32


def test_a_few_runs_that_agree_exactly_prove_nothing():
    assert not differences({"a": np.ones(3), "b": np.zeros(3)})[0].real
    assert differences({"a": np.ones(6), "b": np.zeros(6)})[0].real


def test_rounding_is_no_difference():
    [pair] = differences({"a": np.full(50, 0.1 + 0.2), "b": np.full(50, 0.3)})
    assert (pair.mean, pair.real) == (0, False)


DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: -(rng.exponential(size=shape) ** 3),
    "all or nothing": lambda rng, shape: 1.0 * (rng.random(shape) < 0.5),
    "endless": lambda rng, shape: np.where(rng.random(shape) < 0.3, -np.inf, rng.random(shape)),
}


@pytest.mark.parametrize("runs", [8, 100])
@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_equal_scores_rarely_differ(draw, runs):
    studies = draw(np.random.default_rng(1), (500, 5, runs))
    alarms = [any(pair.real for pair in differences(dict(enumerate(s)))) for s in studies]
    assert np.mean(alarms) < 0.07  # 5%, and two standard errors


@pytest.fixture(scope="module")
def truth():
    return qw.train(LAKE, Salted(), runs=20_000, seed=10**6, **BRIEFLY).value.mean()


def test_equal_agents_rarely_differ_and_their_intervals_cover_the_truth(truth):
    agents = [Salted(salt=salt) for salt in range(5)]
    studies = [qw.compare(LAKE, agents, runs=50, seed=seed, **BRIEFLY) for seed in range(100)]
    assert all(pair.above and pair.below for pair in studies[0].differences)
    assert sum(any(pair.real for pair in study.differences) for study in studies) <= 9
    intervals = [row["value"] for study in studies for row in study.table.values()]
    assert 0.92 < np.mean([low <= truth <= high for _, low, high in intervals]) < 0.98


def test_tuning_among_equals_reports_no_gain(truth):
    salts = {"salt": range(8)}
    found = [qw.tune(LAKE, Salted(), salts, runs=10, seed=2 * s, **BRIEFLY) for s in range(60)]
    assert stats.ttest_1samp([t.value.mean() for t in found], truth).pvalue > 0.01
    flattered = [t.search.leader.value.mean() for t in found]
    assert stats.ttest_1samp(flattered, truth, alternative="greater").pvalue < 1e-6
