import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import qwise as qw
from qwise.agents import agent_string, as_agent
from qwise.base.compiled import kernel
from qwise.base.draws import gamma, normal
from qwise.base.rows import Row
from qwise.base.streams import STREAM, seeds
from qwise.cli import run


def train(problem, agent, **plan):
    return qw.train(problem, agent, progress=False, **plan)


@pytest.mark.parametrize(
    ("epsilon", "reward", "share"), [(0.1, 1.368, 0.80), (0.01, 1.31, 0.59), (0, 1.04, 0.36)]
)
def test_the_last_hundred_steps_of_the_testbed_match_the_textbook(epsilon, reward, share):
    early = train("gaussian-bandit", qw.EpsilonGreedy(epsilon), steps=900, runs=2000)
    late = qw.train(resume=early, steps=1000)
    assert (late.reward - early.reward).mean() / 100 == pytest.approx(reward, abs=0.05)
    assert (10 * late.best_share - 9 * early.best_share).mean() == pytest.approx(share, abs=0.04)


def test_the_testbeds_best_arm_has_the_expected_mean():
    result = train(qw.load("gaussian-bandit", noise=0), qw.EpsilonGreedy(), steps=1, runs=50_000)
    assert (result.reward + result.regret).mean() == pytest.approx(1.538753, abs=0.01)


def regret_by_decade(agent):
    bandit = qw.load("bernoulli-bandit", means=[0.9, 0.5, 0.2])
    return np.diff([train(bandit, agent, steps=10**k, runs=100).regret.mean() for k in (3, 4, 5)])


@pytest.mark.parametrize("agent", [qw.Thompson(), qw.UCB()], ids=repr)
def test_regret_grows_by_about_as_much_in_each_decade(agent):
    earlier, later = regret_by_decade(agent)
    assert 0.6 < later / earlier < 1.6


def test_a_constant_epsilon_loses_as_much_at_each_step():
    rate = 0.1 * (0.4 + 0.7) / 3
    assert regret_by_decade(qw.EpsilonGreedy(0.1)) / [9000, 90_000] == pytest.approx(rate, rel=0.03)


def test_regret_comes_from_the_true_means():
    bandit = qw.load("gaussian-bandit", means={"low": 1, "high": 4}, noise=5)
    result = train(bandit, qw.EpsilonGreedy(0.3), steps=200, runs=20)
    assert result.regret.tolist() == (3 * result.pulls[:, 0]).tolist()
    assert result.best_share.tolist() == (result.pulls[:, 1] / 200).tolist()
    assert "high  4" in repr(result)


@pytest.mark.parametrize("name", ["gaussian-bandit", "drifting-bandit", "linear-bandit"])
def test_every_agent_meets_the_same_arms(name):
    agents = ["epsilon-greedy:epsilon=1", "epsilon-greedy:epsilon=0"]
    study = qw.compare(qw.load(name, noise=0), agents, steps=50, runs=5, progress=False)
    first, second = (result.reward + result.regret for result in study.values())
    assert first == pytest.approx(second)
    assert len(set(first)) == 5


def test_the_testbed_and_the_live_learner_give_thompson_the_same_chances():
    # After one pull of an arm that always pays, Beta(2, 1) beats Beta(1, 1) with chance 2/3.
    bandit = qw.load("bernoulli-bandit", means=[1, 1])
    pulls = train(bandit, qw.Thompson(), steps=2, runs=20_000).pulls
    assert (pulls[:, 0] != 1).mean() == pytest.approx(2 / 3, abs=0.01)


def late_share(problem, agent, **plan):
    return train(problem, agent, runs=300, **plan).curves.best_share[:, -5:].mean()


def test_an_optimistic_start_explores_without_epsilon():
    agent = "epsilon-greedy:epsilon=0,step_size=0.1,initial_value={}"
    assert late_share("gaussian-bandit", agent.format(5)) > 0.8
    assert late_share("gaussian-bandit", agent.format(0)) < 0.55


def test_a_constant_step_size_follows_drifting_arms():
    averages = late_share("drifting-bandit", "epsilon-greedy", steps=10_000)
    assert (
        late_share("drifting-bandit", "epsilon-greedy:step_size=0.1", steps=10_000) > averages + 0.2
    )


def test_drifting_chances_stay_between_0_and_1():
    bandit = qw.load("bernoulli-bandit", arms=2, drift=0.5)
    regret = train(bandit, qw.EpsilonGreedy(1), runs=50).regret
    assert regret.mean() / 1000 == pytest.approx(1 / 6, abs=0.01)  # E max(U, V) - E U


def test_the_gradient_bandit_needs_its_baseline_when_rewards_are_high():
    bandit = qw.load("gaussian-bandit", means=[4, 5, 3, 4.2])
    assert late_share(bandit, qw.Gradient(0.4)) > late_share(bandit, qw.Gradient(0.4, False)) + 0.3


def test_only_agents_that_see_the_context_learn_a_linear_bandit():
    agents = ["linucb", "linear-thompson", "epsilon-greedy"]
    study = qw.compare("linear-bandit", agents, steps=2000, runs=20, progress=False)
    *seeing, blind = (result.regret.mean() for result in study.values())
    assert max(seeing) < blind / 8


def test_schedules_run_by_step_and_by_episode_alike():
    bandit = qw.load("bernoulli-bandit", means=[1, 0])
    agents = [qw.EpsilonGreedy(qw.Linear(1, 0, per=per)) for per in ("step", "episode")]
    by_step, by_episode = (train(bandit, agent, runs=200).regret for agent in agents)
    assert by_step.tolist() == by_episode.tolist()
    assert by_step.mean() == pytest.approx(250, abs=4)  # epsilon averages 1/2


def test_a_run_depends_on_the_seed_and_its_number_alone(tmp_path):
    whole = train("linear-bandit", "linucb", steps=300, runs=21, threads=2)
    with ThreadPoolExecutor(2) as pool:
        train("linear-bandit", "linucb", steps=70, runs=3, executor=pool, save=tmp_path / "a.qwise")
    resumed = qw.train(resume=tmp_path / "a.qwise", steps=300, runs=21, threads=1)
    assert resumed.regret.tolist() == whole.regret.tolist()
    assert (np.diff(resumed.curves.regret) >= 0).all()
    assert train("linear-bandit", "linucb", steps=300, runs=1, seed=1).regret != whole.regret[0]


def test_a_saved_result_keeps_labels_and_settings(tmp_path):
    bandit = qw.load("bernoulli-bandit", arms=["a", ("b", 1)], means=np.array([0.2, 0.6]))
    result = train(bandit, "thompson:prior=(2, 3)", runs=4, save=tmp_path / "a.qwise")
    assert repr(qw.open(tmp_path / "a.qwise")) == repr(result)
    with pytest.raises(qw.InputError, match="differs from the saved"):
        qw.train(qw.load("bernoulli-bandit", means=[0.2, 0.7]), resume=tmp_path / "a.qwise")


@pytest.mark.parametrize(
    "agent",
    [
        qw.Averages(qw.UCB(), 0.1),
        qw.Averages(qw.Boltzmann(2), initial_value=5),
        qw.Thompson(noise=2),
    ],
)
def test_an_agents_string_makes_it_again(agent):
    assert as_agent(agent_string(agent)) == as_agent(repr(agent)) == agent


def test_one_command_compares_three_explorers_and_draws_them(tmp_path, capsys):
    agents = ["epsilon-greedy:epsilon=0.1", "boltzmann:temperature=1", "ucb:c=2"]
    options = [*(f"--agent={agent}" for agent in agents), f"--plot={tmp_path / 'a.svg'}"]
    assert run(["compare", "bernoulli-bandit", "--steps", "1000", "--json", *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["ranking"] == [agents[0], agents[2], agents[1]]
    assert len(printed["agents"]["ucb:c=2"]["regret"]) == 2000
    assert "Cumulative reward" in (tmp_path / "a.svg").read_text()


def test_tuning_finds_the_least_regret_and_reports_it(tmp_path):
    settings = {"epsilon": [1, 0.1], "step_size": [0.1]}
    tuning = qw.tune("gaussian-bandit", qw.EpsilonGreedy(), settings, runs=50, progress=False)
    assert tuning.best == qw.Averages(qw.EpsilonGreedy(0.1), 0.1)
    qw.report(tuning, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Cumulative reward" in page
    assert "qwise tune gaussian-bandit" in page


def test_curves_end_at_the_totals():
    result = train("bernoulli-bandit", "ucb", runs=10)
    reward, regret, _ = (ax.lines[0].get_ydata()[-1] for ax in qw.plot.curves(result).axes)
    assert (reward, regret) == pytest.approx((result.reward.mean(), result.regret.mean()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qw.solve("bernoulli-bandit"), "is a bandit"),
        (lambda: qw.evaluate("bernoulli-bandit", "uniform"), "is a bandit"),
        (lambda: qw.train("bernoulli-bandit", "sarsa"), "no agent for a bandit"),
        (lambda: qw.train("maze", "thompson"), "cannot learn maze"),
        (lambda: qw.train("gaussian-bandit", qw.Thompson("beta")), "posterior='gaussian'"),
        (lambda: qw.load("bernoulli-bandit", discount=0.9), "discount cannot be set"),
        (lambda: qw.load("bernoulli-bandit", means={"a": 1.2}), "arm 'a' must be from 0 to 1"),
        (lambda: qw.load("bernoulli-bandit", arms=3, means=[0, 1]), "3 arms and 2 means"),
        (lambda: qw.train(qw.load("linear-bandit", features=10**6)), "memory"),
        (lambda: qw.plot.returns(train("bernoulli-bandit", "ucb", runs=1)), "no such curve"),
        (lambda: qw.Averages(0.1), "must be an explorer"),
        (lambda: qw.Thompson(prior=(0, 1)), "beta prior"),
    ],
)
def test_what_cannot_work_says_why(call, message):
    with pytest.raises(qw.InputError, match=message):
        call()


@kernel
def fill(numbers, shape, streams):
    for i in range(len(numbers)):
        numbers[i] = gamma(shape, streams[0]) if shape else normal(streams[0])


@pytest.mark.parametrize("shape", [0.0, 0.1, 0.5, 1.0, 2.0, 30.0, 1e6])
def test_draws_follow_their_distributions_into_the_tails(shape):
    fill(numbers := np.empty(1_000_000), shape, seeds(0, range(1), 1)[0].view(STREAM))
    law = stats.gamma(shape) if shape else stats.norm()
    shares = np.concatenate([[0, 2e-5, 1e-4, 1e-3], np.linspace(0.01, 0.5, 20)])
    shares = np.unique([shares, 1 - shares])
    counts, _ = np.histogram(numbers, law.ppf(shares))
    assert stats.chisquare(counts, np.diff(shares) * len(numbers)).pvalue > 0.001


@kernel
def count_greedy(row, streams, counts):
    for _ in range(9000):
        counts[row.greedy(streams[0])] += 1


def test_ties_in_a_long_row_break_evenly_among_legal_pairs():
    values, legal, counts = np.zeros(100), np.ones(100, bool), np.zeros(100)
    values[[2, 5, 40, 77, 98, 99]], legal[77] = 1, False
    count_greedy(Row(values, values, legal, values, 3, 99), np.zeros(1, STREAM), counts)
    assert counts.nonzero()[0].tolist() == [5, 40, 98]
    assert counts[[5, 40, 98]] == pytest.approx(3000, abs=150)


def test_intervals_stay_where_regret_and_shares_can_be():
    two = qw.load("bernoulli-bandit", means=[0.1, 0.2])
    row = train(two, qw.EpsilonGreedy(), steps=20, runs=3).columns()
    assert row["regret"].low == 0 < row["regret"].value
    assert row["share of best pulls"][1:] == (0, 1)


def test_means_are_not_paired_with_a_set_of_arms():
    with pytest.raises(qw.InputError, match="no order"):
        qw.load("bernoulli-bandit", arms={"a", "b"}, means=[0.1, 0.9])


def test_a_tuning_has_the_figures_of_its_fresh_runs():
    found = qw.tune("bernoulli-bandit", "epsilon-greedy:epsilon=[0.1,1]", steps=20, runs=3)
    fresh = train("bernoulli-bandit", found.best, steps=20, runs=3, seed=1)
    np.testing.assert_array_equal(found.reward, fresh.reward)
