"""What a policy would have earned: formulas worked by hand, and intervals against known truths."""

import math

import numpy as np
import polars as pl
import pytest

import qwise as qw

LOG = pl.DataFrame(
    {"action": [0, 1, 0, 1], "reward": [1, 0, 0, 1], "propensity": [0.5, 0.5, 0.8, 0.2]}
)
TARGET = {0: 0.2, 1: 0.8}  # so the weights are 0.4, 1.6, 0.25 and 4, which sum to 6.25


def episodes(*rows):
    names = ["episode", "state", "action", "reward", "terminated", "propensity"]
    return pl.DataFrame(rows, names, orient="row")


def test_bandit_estimates_follow_their_formulas():
    found = qw.estimate(LOG, TARGET, reward_model={0: 0.4, 1: 0.6})
    assert found.ips.value == pytest.approx(4.4 / 4)  # above any reward, and not cut to 1
    assert found.snips.value == pytest.approx(4.4 / 6.25)
    assert found.direct == pytest.approx(0.2 * 0.4 + 0.8 * 0.6)
    # The weighted errors of the model are 0.24 - 0.96 - 0.1 + 1.6 = 0.78.
    assert found.dr.value == pytest.approx(0.56 + 0.78 / 4)
    assert found.sndr.value == pytest.approx(0.56 + 0.78 / 6.25)
    assert found.effective_sample_size == pytest.approx(2.079728)
    assert "too few to trust an interval" in repr(found)


def test_weights_are_capped_before_they_are_used():
    assert qw.estimate(LOG, TARGET, max_weight=2).ips.value == pytest.approx((0.4 + 2) / 4)


def test_only_the_normalised_estimate_moves_with_a_shift_of_rewards():
    found = qw.estimate(LOG.with_columns(pl.col("reward") + 10), TARGET)
    assert (found.snips.value, found.ips.value) == pytest.approx((10.704, 16.725))


def test_the_normalised_estimate_of_a_constant_has_no_error():
    found = qw.estimate(LOG.with_columns(reward=1), TARGET)
    assert found.snips == pytest.approx((1, 1, 1))
    assert found.ips.high - found.ips.low > 1


@pytest.mark.parametrize("chance", [0, -0.1, 1.2, math.nan, None])
def test_an_impossible_propensity_is_refused_by_row(chance):
    log = LOG.with_columns(propensity=pl.Series([0.5, 0.5, chance, 0.2], dtype=pl.Float64))
    with pytest.raises(qw.InputError, match="row 3, column 'propensity'"):
        qw.estimate(log, TARGET)


def test_a_policy_that_acts_where_the_log_never_does_is_flagged_or_refused():
    log = pl.DataFrame({"action": [0] * 4, "reward": 1, "propensity": 1})
    found = qw.estimate(log, {0: 0.5, 1: 0.5})
    assert found.ips.value == 0.5  # and the truth is 1
    assert np.isnan([*found.ips[1:], *found.snips, *found.dr, *found.sndr]).all()
    assert "mean weight is 0.5" in repr(found)
    assert "takes '1', which the log never does" in found.verdict()
    with pytest.raises(qw.InputError, match="never does what"):
        qw.estimate(log, {0: 0.0, 1: 1.0})


def test_an_action_that_was_on_offer_for_part_of_the_log_is_left_to_the_reward_model():
    action, chance = ["old"] * 400 + ["old", "new"] * 200, [1.0] * 400 + [0.5] * 400
    log = pl.DataFrame({"action": action, "propensity": chance})
    found = qw.estimate(log.with_columns(reward=pl.col("action") == "new"), "uniform")
    assert np.isnan([found.ips.high, *found.snips, *found.sndr]).all()  # near 1/4 and 1/3
    assert found.dr.low < 0.5 < found.dr.high
    assert "mean weight is 0.75" in found.verdict()


def test_a_cap_that_cuts_off_much_weight_is_named():
    log = pl.DataFrame({"action": ["a", "b"] * 50, "reward": 1, "propensity": 0.5})
    assert "cuts off 50% of the weight" in qw.estimate(log, {"a": 1}, max_weight=1).verdict()
    assert not qw.estimate(log, {"a": 1}, max_weight=2).warnings


def test_an_action_that_the_log_lacks_is_not_taken_to_pay_nothing():
    log = pl.DataFrame({"action": ["a"] * 50, "reward": 100, "propensity": 1})
    found = qw.estimate(log, {"a": 0.99, "z": 0.01}, reward_model={"a": 100})
    assert found.dr.value == pytest.approx(100)


def test_a_mapping_of_numbers_is_read_by_its_keys():
    log = pl.DataFrame({"context": "adult", "action": [0.5, 1.5] * 20, "propensity": 0.5})
    log = log.with_columns(reward="action")
    for policy in {"adult": 1.5}, {1.5: 1}, {0.5: 0, 1.5: 1.0}:
        assert qw.estimate(log, policy).ips.value == pytest.approx(1.5)
    with pytest.raises(qw.InputError, match="log has no column for one"):
        qw.estimate(log.drop("context"), {"adult": "much", "child": "little"})


def test_users_are_episodes_only_with_a_discount():
    log = LOG.with_columns(state=0, user_id=pl.Series([1, 2, 1, 2]))
    assert qw.estimate(log, "uniform").ips == qw.estimate(LOG, "uniform").ips
    assert qw.estimate(log, "uniform", discount=0.5).episodes == 2


def test_weights_that_collapse_give_no_number():
    chance = [0.001] + [0.999] * 199
    log = pl.DataFrame({"action": ["rare"] + ["usual"] * 199, "reward": 1, "propensity": chance})
    found = qw.estimate(log, {"rare": 1.0})
    assert np.isnan([found.ips, found.snips, found.dr]).all()
    assert "too few for an answer" in repr(found)


def test_a_policy_that_was_never_paid_gets_no_interval():
    log = pl.DataFrame({"action": ["a", "b"] * 50, "reward": [0, 1] * 50, "propensity": 0.5})
    found = qw.estimate(log, {"a": 1.0})
    assert found.ips.value == 0
    assert math.isnan(found.ips.high)


def contextual_log(rng, rows=1500):
    context = rng.integers(2, size=rows)
    action = (rng.random(rows) < 0.2) * 1
    reward = rng.random(rows) < np.array([[0.02, 0.05], [0.9, 0.8]])[context, action]
    columns = {"context": context, "action": action, "reward": reward}
    return pl.DataFrame(columns | {"propensity": np.where(action, 0.2, 0.8)})


def test_bandit_intervals_cover_the_truth_and_the_reward_model_narrows_them():
    rng = np.random.default_rng(0)
    found = [qw.estimate(contextual_log(rng), {0: 1, 1: 0}) for _ in range(60)]
    truth, widths = (0.05 + 0.9) / 2, {}
    for name in "ips", "snips", "dr":
        _, low, high = np.transpose([getattr(each, name) for each in found])
        assert ((low < truth) & (truth < high)).sum() >= 53
        widths[name] = (high - low).mean()
    assert widths["dr"] < 0.85 * widths["snips"]


def test_the_reward_model_never_sees_the_row_that_it_judges():
    rng = np.random.default_rng(0)
    reward = rng.normal(size=400)
    log = pl.DataFrame({"context": range(400), "action": 0, "reward": reward, "propensity": 1})
    # Each context has one row. Had the model seen it, the lucky ones would be expected to pay.
    lucky = {c: 0 if reward[c] > 0 else "other" for c in range(400)}
    assert qw.estimate(log, lucky).direct == pytest.approx(reward.mean(), abs=0.015)


def test_every_form_of_a_policy_gives_the_same_answer(tmp_path):
    log = contextual_log(np.random.default_rng(0))
    (path := tmp_path / "policy.csv").write_text("Context;Item\n0;1\n1;0\n5;1\n")
    forms = [path, {0: 1, 1: 0}, {"0": {1: 1.0}, "1": {0: 1}}, lambda context: 1 - context]
    assert len({qw.estimate(log, policy).dr for policy in forms}) == 1
    halves = qw.estimate(log, {0: 0.5, 1: 0.5}).dr
    assert qw.estimate(log, "uniform").dr == pytest.approx(halves)


@pytest.mark.parametrize(
    ("log", "policy", "options", "message"),
    [
        (LOG.drop("propensity"), "uniform", {}, "no column for propensity"),
        (LOG, {0: 0.2, 1: 0.7}, {}, "sum to 0.9"),
        (LOG, "unifrom", {}, "not a policy"),
        (LOG, "uniform", {"discount": 0.9}, "no column for state"),
        (LOG, pl.DataFrame({"state": [0, 1], "action": 0}), {}, "log has no column for one"),
        (
            LOG.with_columns(context=pl.lit("x")),
            {"y": 0},
            {},
            "no action for the log's context 'x'",
        ),
        (LOG.with_columns(state=0, next_state=0), "uniform", {}, "needs a discount"),
    ],
)
def test_what_cannot_be_estimated_is_refused_with_its_cause(log, policy, options, message):
    with pytest.raises(qw.InputError, match=message):
        qw.estimate(log, policy, **options)


def test_an_episode_that_is_over_keeps_its_weight():
    log = episodes((1, 0, 1, 1, False, 0.5), (1, 0, 1, 2, True, 0.5), (2, 0, 0, 3, True, 0.5))
    found = qw.estimate(log, {0: TARGET}, discount=0.9)  # ratios 1.6, 1.6 and then 0.4
    assert found.ordinary == pytest.approx((2.56 * 2.8 + 0.4 * 3) / 2)
    assert found.weighted == pytest.approx(2.827027)
    assert found.per_decision == pytest.approx((1.6 + 0.9 * 2.56 * 2 + 0.4 * 3) / 2)
    assert found.wpdis.value == pytest.approx((1.6 + 1.2) / 2 + 0.9 * 2.56 * 2 / 2.96)


def test_a_long_product_of_ratios_does_not_overflow():
    rows = [
        (paid, 0, 0, paid * (t == 1099), t == 1099, 0.5) for paid in (1, 3) for t in range(1100)
    ]
    found = qw.estimate(episodes(*rows), {0: 0}, discount=1)
    assert (found.weighted, found.wpdis.value) == pytest.approx((2, 2))


def test_an_episode_that_merely_stops_is_paid_what_it_had_left():
    log = episodes(*[(e, "s", "a", 1, False, 1.0) for e in range(40) for _ in range(3)])
    found = qw.estimate(log, "uniform", discount=0.9)
    assert (found.model_based.value, found.wpdis.value) == pytest.approx((10, 10))


def test_episode_intervals_cover_the_truth():
    problem = qw.load("inventory", time_limit=15)
    best = qw.solve(problem).policy
    policy = {s: {a: 0.7 * (a == best[s]) + 0.3 / (4 - s) for a in range(4 - s)} for s in range(4)}
    truth, covered = qw.evaluate(problem, policy).value, []
    for seed in range(30):
        log = qw.record(problem, best, epsilon=0.5, episodes=200, seed=seed)
        found = qw.estimate(log, policy, discount=0.9)
        covered.append([each.low < truth < each.high for each in (found.model_based, found.wpdis)])
        assert found.behaviour.high < found.model_based.high < truth + 3
    assert (np.sum(covered, axis=0) >= 26).all()


def test_a_policy_that_leaves_the_log_gets_no_number():
    log = qw.record("inventory", {0: 1, 1: 0, 2: 0, 3: 0}, steps=500)
    found = qw.estimate(log, {0: 1, 1: 2}, discount=0.9)
    assert np.isnan([found.model_based, found.wpdis]).all()
    assert "whose sequel the log never shows, in the states 1" in repr(found)


def two_step_log(chance):
    """Going leads to a second state, and stopping ends the episode."""
    steps = [("a", "go", 1, False), ("b", "go", 2, True)], [("a", "stop", 3, True)]
    rows = [
        (e, *step, chance if step[0] == "a" else 1.0) for e in range(80) for step in steps[e % 2]
    ]
    return episodes(*rows)


def test_a_policy_needs_actions_only_where_it_comes():
    found = qw.estimate(two_step_log(0.5), {"a": "stop"}, discount=1)
    assert (found.wpdis.value, found.warnings) == (pytest.approx(3), [])
    found = qw.estimate(two_step_log(0.5), {"a": {"go": 0.1, "stop": 0.9}}, discount=1)
    assert np.isnan([found.model_based, found.wpdis]).all()


def test_episodes_with_wrong_propensities_are_left_to_the_model():
    found = qw.estimate(two_step_log(0.1), "uniform", discount=1)
    assert found.model_based.value == pytest.approx(3)
    assert np.isnan([*found.wpdis, found.ordinary]).all()


def test_costs_are_reported_as_costs():
    log = qw.record("inventory", steps=3000)
    rewards = qw.estimate(log, "uniform", discount=0.9)
    costs = qw.estimate(log.rename({"reward": "cost"}), "uniform", discount=0.9)
    assert costs.model_based == pytest.approx(rewards.model_based)
    assert costs.wpdis == pytest.approx(rewards.wpdis)
