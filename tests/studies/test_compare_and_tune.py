import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import qwise as qw
from qwise.cli import run
from qwise.experiment import driver
from qwise.experiment.job import Job
from qwise.experiment.outcome import Grade


class Growing(qw.Rule):
    factor: float = 1e200

    def update(self, table, step):
        table.q[step.pair] = self.factor * table.q[step.pair] + 1
        return 0.0


AGENTS = {"slow": qw.QLearning(step_size=0.001), "eager": qw.QLearning(step_size=0.5)}
WILD = Growing()
SMALL = {"steps": 2000, "runs": 20}
GRID = {"step_size": [0.001, 0.5], "epsilon": [0.05, 0.3]}


@pytest.fixture(scope="module")
def study():
    return qw.compare("maze", AGENTS, **SMALL)


@pytest.fixture(scope="module")
def tuning():
    return qw.tune("maze", qw.QLearning(), GRID, **SMALL)


def test_each_agent_gets_what_train_gives(study):
    assert list(study) == ["slow", "eager"]
    for name, agent in AGENTS.items():
        alone = qw.train("maze", agent, **SMALL)
        np.testing.assert_array_equal(study[name].value_history, alone.value_history)


def test_the_table_ranks_and_the_words_name_the_better_agent(study):
    assert study.to_frame()["agent"].to_list() == ["eager", "slow"]
    assert study.table["eager"]["optimal runs"] == pytest.approx((1, 0.8389, 1), abs=1e-4)
    [pair] = study.differences
    assert pair.mean == pytest.approx((study["slow"].value - study["eager"].value).mean())
    assert study.findings()[0].startswith("eager is better than slow")


def test_with_costs_the_cheaper_agent_leads(study):
    maze = qw.load("maze")
    rows = [
        {"state": str(s), "action": a, "next_state": str(n), "probability": p, "cost": -r}
        for s in maze.states
        for a in maze.legal_actions(s)
        for p, n, r in maze.outcomes(s, a)
    ]
    costs = qw.compare(qw.load(pl.DataFrame(rows), discount=0.99, start="(0, 0)"), AGENTS, **SMALL)
    assert costs["eager"].value.mean() < costs["slow"].value.mean()
    assert costs.verdict() == "eager is best by value, and its lead is real."


def test_the_wait_counts_from_when_a_run_stays_near(study):
    eager = study["eager"]
    waits = [eager.checkpoints[np.flatnonzero(~near).max() + 1] for near in eager.near_history]
    assert study.table["eager"]["steps to within 2%"].value == np.median(waits)
    assert study.table["slow"]["steps to within 2%"].value == np.inf


def test_policies_that_never_end_are_compared_by_median():
    found = qw.compare(qw.load("maze", discount=1), AGENTS, **SMALL)
    assert found.table["slow"]["never ending"].value > 0.5
    assert found.findings()[0].startswith("eager is better than slow: ahead in")
    assert "nan" not in str(found)
    assert qw.plot.overview(found).axes


def test_an_agent_that_diverges_loses_no_other_result(study, tmp_path):
    qw.compare("maze", {"wild": WILD} | AGENTS, save=tmp_path / "s.qwise", **SMALL)
    found = qw.open(tmp_path / "s.qwise")
    assert "diverged" in found.unfinished["wild"]
    assert "wild: Growing" in str(found)
    assert found.differences == study.differences
    assert len(qw.plot.curves(found).axes[0].lines) == 2
    with pytest.raises(qw.SolveError, match="Every agent diverged"):
        qw.compare("maze", {"a": WILD, "b": WILD}, **SMALL)


@pytest.mark.parametrize(
    ("verb", "what", "stop_at"),
    [
        (qw.compare, [AGENTS], 5),
        (qw.tune, ["q-learning", GRID], 5),
        (qw.tune, ["q-learning", GRID], 12),
    ],
    ids=["compare", "the search", "the fresh seeds"],
)
def test_a_stopped_study_resumes_without_redoing_work(verb, what, stop_at, tmp_path, monkeypatch):
    path, stored, sliced = tmp_path / "s.qwise", [], []
    unbroken = verb("maze", *what, **SMALL)
    store, run_slice = driver.Trial.store, Job.run_slice

    def stopping(trial, position, batch):
        if len(stored) == stop_at:
            raise KeyboardInterrupt
        store(trial, position, batch)
        if trial.job.finished(batch):
            stored.append((trial.job.agent, trial.job.plan.seed, batch.runs))

    def watched(job, batch, deadline):
        sliced.append((job.agent, job.plan.seed, batch.runs))
        return run_slice(job, batch, deadline)

    with monkeypatch.context() as patch:
        patch.setattr(driver.Trial, "store", stopping)
        with pytest.raises(KeyboardInterrupt):
            verb("maze", *what, threads=1, save=path, **SMALL)
    assert "stopped" in str(qw.open(path))
    qw.report(path, tmp_path / "stopped.html")
    monkeypatch.setattr(Job, "run_slice", watched)
    assert verb(resume=path).to_dict() == unbroken.to_dict() == qw.open(path).to_dict()
    assert sliced
    assert not set(sliced) & set(stored)


@pytest.mark.parametrize("more", [{"steps": 900}, {"runs": 9}], ids=["steps", "runs"])
@pytest.mark.parametrize(
    ("verb", "what", "stop_on_seed"),
    [
        (qw.compare, [AGENTS], 0),
        (qw.tune, ["q-learning", GRID], 0),
        (qw.tune, ["q-learning", GRID], 1),
    ],
    ids=["compare", "the search", "the fresh seeds"],
)
def test_a_finished_study_outlasts_a_stopped_longer_one(
    verb, what, stop_on_seed, more, tmp_path, monkeypatch
):
    path, store, size = tmp_path / "s.qwise", driver.Trial.store, {"steps": 600, "runs": 4}
    finished = verb("maze", *what, save=path, **size).to_dict()
    longer = verb(resume=path, **more).to_dict()

    def stopping(trial, position, batch):
        store(trial, position, batch)
        if trial.job.plan.seed == stop_on_seed:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(driver.Trial, "store", stopping)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                verb(resume=path, save=path, threads=1, **more)
    assert qw.open(path).to_dict() == verb(resume=path, **size).to_dict() == finished
    assert verb(resume=path).to_dict() == qw.open(path).to_dict() == longer


@pytest.mark.parametrize(
    ("by_median", "better"),
    [
        ([5] * 21 + [0] * 19, [5] * 39 + [-np.inf]),  # the medians tie
        ([5] * 21 + [-100] * 19, [4] * 40),  # the t-test of two finite agents goes by their means
    ],
)
@pytest.mark.parametrize("sign", [1, -1], ids=["rewards", "costs"])
def test_no_agent_is_really_better_than_the_leader(by_median, better, sign):
    found = qw.compare("maze", dict.fromkeys("abc", "q-learning"), steps=1, runs=40)
    scores = by_median, better, [-np.inf] * 40
    found.finished = {
        name: SimpleNamespace(grade=Grade("value", sign * np.array(own, float), sign))
        for name, own in zip(found, scores, strict=True)
    }
    assert found.ranking == ["b", "a", "c"]
    assert found.verdict() == "b is best by value, and its lead is real."


def test_a_tuning_says_when_its_figure_is_a_median():
    found = qw.tune(qw.load("maze", discount=1), "q-learning", GRID, steps=10, runs=2)
    assert "its median value is -inf" in found.verdict()
    assert found.to_frame()["steps_to_within_2%_low"].to_list() == [0] * 4


def test_a_setting_that_alone_finishes_claims_no_lead():
    found = qw.tune("maze", Growing(), {"factor": [1e200, 0.5]}, steps=300, runs=2)
    assert found.findings() == ["No other setting finished.", "1 diverged, such as factor=1e+200."]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare bernoulli-bandit --agent ucb --agent thompson", "no values by state"),
        ("compare maze --agent sarsa --agent ppo", "no action values"),
        ("tune maze --agent ppo:step_size=[0.1,0.2]", "no action values"),
    ],
)
def test_a_table_that_cannot_come_is_refused_before_the_work(command, message, tmp_path, capsys):
    assert run([*command.split(), "--out-q", str(tmp_path / "q.csv")]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


def test_a_saved_study_takes_more_runs(tmp_path, study):
    qw.compare("maze", AGENTS, steps=2000, runs=7, save=tmp_path / "s.qwise")
    assert qw.compare(resume=tmp_path / "s.qwise", runs=20).differences == study.differences
    with pytest.raises(qw.InputError, match="compares slow, eager"):
        qw.compare("maze", ["sarsa", "q-learning"], resume=tmp_path / "s.qwise")
    with pytest.raises(qw.InputError, match="holds a comparison, not a tuning"):
        qw.tune(resume=tmp_path / "s.qwise")


def test_the_winner_is_measured_on_the_next_seed(tuning):
    assert tuning.best.step_size == 0.5
    fresh = qw.train("maze", tuning.best_string, seed=1, **SMALL)
    np.testing.assert_array_equal(tuning.result.value_history, fresh.value_history)
    assert eval(tuning.facts()["in Python"]) == tuning.best == fresh.agent


def test_of_settings_that_tie_the_quickest_wins():
    found = qw.tune("maze", "q-learning:epsilon=0.1", {"step_size": [0.2, 1]}, steps=9000, runs=10)
    assert found.rivals == ["step_size=0.2"]
    assert found.best.step_size == 1


def test_sensitivity_varies_one_setting_about_the_best(tuning):
    by_step_size, _ = qw.plot.sensitivity(tuning).axes
    names = [f"step_size={size}, epsilon={tuning.best.explore.epsilon}" for size in (0.001, 0.5)]
    means = [tuning.search[name].value.mean() for name in names]
    assert by_step_size.lines[1].get_ydata() == pytest.approx(means)


def test_lists_may_stand_inside_explorers_and_schedules():
    agent = "q-learning:step_size=0.5,explore=[EpsilonGreedy(Linear([1, 0.5], 0.1)), UCB(2)]"
    tried = [each.agent for each in qw.tune("maze", agent, steps=10, runs=2).search.values()]
    explorers = [*(qw.EpsilonGreedy(qw.Linear(start, 0.1)) for start in (1, 0.5)), qw.UCB(2)]
    assert tried == [qw.QLearning(step_size=0.5, explore=explorer) for explorer in explorers]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qw.compare("maze", "sarsa"), "two or more"),
        (lambda: qw.compare("maze", ["sarsa", "sarsa"]), "listed twice"),
        (lambda: qw.tune("maze", "sarsa"), "several values"),
        (lambda: qw.tune("maze", "sarsa", {"stepsize": [1, 0.5]}), "Did you mean 'step_size'"),
        (lambda: qw.tune("maze", "sarsa", {1: [1, 0.5]}), "no setting '1'"),
        (lambda: qw.tune("maze", "sarsa", {"step_size": []}), "no values"),
        (lambda: qw.tune("maze", "sarsa", {"step_size": [1, 1]}), "listed twice"),
        (lambda: qw.tune("maze", "sarsa", {"initial_value": range(10**12)}), "at most 10,000"),
    ],
)
def test_bad_requests_are_refused_at_once(call, message):
    with pytest.raises(qw.InputError, match=message):
        call()


def test_the_commands_print_json_and_write_their_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = "maze --steps 2000 --runs 8 --json --agent"
    files = "--out policy.csv --out-values values.csv --runs-out runs.csv --save s.qwise"
    assert (
        run(f"compare {small} q-learning --agent q-learning:step_size=0.001 {files}".split()) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["agents"]["q-learning"]["gap"] == [0] * 8
    assert found["differences"][0].keys() >= {"a", "b", "mean", "low", "high"}
    assert len(pl.read_csv("runs.csv")) == 16
    assert qw.evaluate("maze", "policy.csv").gap == qw.evaluate("maze", "s.qwise").gap == 0
    assert run(f"tune {small} q-learning:step_size=[0.001,0.5] {files}".split()) == 0
    assert json.loads(capsys.readouterr().out)["best"] == "q-learning:step_size=0.5"
