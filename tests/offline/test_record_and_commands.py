"""Writing logs, and the commands. Public data is used if QWISE_DATA names its folder."""

import json
import os
import runpy
from pathlib import Path

import polars as pl
import pytest

import qwise as qw
from qwise import cli
from qwise.tables.write import write_table

EXAMPLES = Path(__file__).parents[2] / "examples"
DATA = Path(os.environ.get("QWISE_DATA", "missing"))
public = pytest.mark.skipif(not DATA.exists(), reason="QWISE_DATA does not name the public data")


@pytest.fixture
def qwise(capsys, tmp_path, monkeypatch):
    def run(*arguments):
        capsys.readouterr()
        assert cli.run([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    return run


def test_a_log_follows_the_policy_and_the_model():
    problem = qw.load("forest", time_limit=7)
    log = qw.record(problem, lambda _: problem.actions[0], epsilon=0.4, steps=100_000)
    assert (len(log), log["step"].max(), log["terminated"].any()) == (100_000, 6, False)
    for (state, action), rows in log.group_by("state", "action"):
        chance = 0.8 if action == problem.actions[0] else 0.2
        assert rows["propensity"].unique().to_list() == pytest.approx([chance])
        assert len(rows) / (log["state"] == state).sum() == pytest.approx(chance, abs=0.015)
        for chance, after, paid in problem.outcomes(state, action):
            seen = (rows["next_state"] == after) & (rows["reward"] == paid)
            assert seen.mean() == pytest.approx(chance, abs=0.015)


def test_a_seed_repeats_a_log_and_a_longer_one_begins_alike():
    log = qw.record("maze", episodes=5, seed=1)
    assert qw.record("maze", episodes=9, seed=1).head(len(log)).equals(log)
    assert not qw.record("maze", episodes=5, seed=2).equals(log)


def test_a_horizon_ends_the_log_of_each_episode_and_picks_the_step_policy():
    problem = qw.load("inventory", horizon=3)
    log = qw.record(problem, qw.solve(problem), episodes=200)
    assert len(log) == 600
    assert sorted(log.filter(state=0).select("step", "action").unique().rows()) == [(0, 3), (2, 0)]


def test_an_environment_with_no_model_can_be_logged():
    log = qw.record(qw.load("CartPole-v1", bins=3, ranges=[None, (-1, 1)] * 2), episodes=20)
    assert log["terminated"].sum() == 20
    assert qw.fit(log, discount=1).behaviour.value == pytest.approx(len(log) / 20)


def test_a_bandit_can_be_logged_and_its_truth_recovered():
    bandit = qw.load("bernoulli-bandit", means={"red": 0.2, "blue": 0.6})
    log = qw.record(bandit, {"red": 1.0}, epsilon=0.4, steps=20_000)
    assert log.filter(action="blue")["propensity"].unique().to_list() == [0.2]
    assert qw.estimate(log, {"blue": 1.0}).dr.value == pytest.approx(0.6, abs=0.025)
    with pytest.raises(qw.InputError, match="no fixed means"):
        qw.record("bernoulli-bandit")


def test_the_log_of_the_live_recommender_can_be_estimated(qwise):
    runpy.run_path(str(EXAMPLES / "news_recommender.py"), run_name="__main__")
    Path("policy.csv").write_text(
        "context,action\nfan,cup final\nstudent,tuition fees\ncommuter,cup final"
    )
    found = qwise("estimate", "news-log.csv", "policy.csv")
    assert found["dr"]["low"] < (0.45 + 0.35 + 0.1) / 3 < found["dr"]["high"]
    # Two of the four stories were on offer for only part of the time.
    found = qwise("estimate", "news-log.csv", "uniform")
    assert (found["ips"]["high"], found["snips"]["value"]) == (None, None)
    assert found["dr"]["low"] < 2.25 / 12 < found["dr"]["high"]


def test_a_saved_result_is_a_policy(qwise):
    qwise("train", "maze", "--steps", 20_000, "--runs", 2, "--save", "maze.qwise")
    assert cli.run(["record", "maze", "maze.qwise", "--epsilon", "0.3", "--out", "log.csv"]) == 0
    found = qwise("estimate", "log.csv", "maze.qwise", "--discount", qw.load("maze").discount)
    assert found["model_based"]["value"] == pytest.approx(qw.evaluate("maze", "maze.qwise").value)


def test_a_rehearsal_runs_from_the_command_line_with_reports(qwise):
    assert cli.run(["record", "inventory", "--steps", "20000", "--out", "log.csv"]) == 0
    outs = "--out", "policy.csv", "--out-evidence", "why.csv", "--report", "fit.html"
    found = qwise("fit", "log.csv", "--discount", 0.9, *outs)
    assert found["policy"] == {"0": "3", "1": "0", "2": "0", "3": "0"}
    truth = qwise("evaluate", "inventory", "policy.csv")["value"]
    assert found["estimate"]["low"] < truth < found["estimate"]["high"]
    assert len(pl.read_csv("why.csv")) == 10
    again = qwise("estimate", "log.csv", "policy.csv", "--discount", 0.9, "--report", "worth.html")
    assert again["model_based"]["value"] == pytest.approx(found["values"]["0"])
    assert again["wpdis"]["value"] is None  # a few long episodes of another policy
    assert "did not choose the policy" in Path("fit.html").read_text("utf-8")
    assert "the log cannot say" in Path("worth.html").read_text("utf-8")


def test_no_command_writes_over_its_log(qwise):
    Path("log.csv").write_text(text := "state,action,reward,propensity\ns,a,1,1\n")
    for command in ["fit", "log.csv", "--discount", "0.5"], ["estimate", "log.csv", "uniform"]:
        assert cli.run([*command, "--out", "log.csv"]) == 2
    assert Path("log.csv").read_text() == text


def test_a_log_as_spreadsheets_save_it_gives_the_same_answers(qwise):
    log = qw.record("inventory", steps=5000).with_columns(pl.col("reward") / 4)
    write_table(log, "clean.csv")
    write_table(log, "book.xlsx")
    headed = log.rename(lambda name: name.replace("_", " ").title())
    text = headed.write_csv(separator=";", decimal_comma=True).replace("false", "FALSCH")
    Path("saved.csv").write_text(f"Stock log\n\n{text};;;\n", "utf-16", newline="\r\n")
    for command, *more in ["fit"], ["estimate", "uniform"]:
        names = "clean.csv", "book.xlsx", "saved.csv"
        clean, *others = (qwise(command, name, *more, "--discount", 0.9) for name in names)
        for other in others:
            assert other.get("policy") == clean.get("policy")
            for key in clean.keys() & {"estimate", "behaviour", "model_based", "wpdis"}:
                assert other[key] == pytest.approx(clean[key])


@public
@pytest.mark.parametrize("name", ["men-bts.csv.gz", "men-random.csv.gz"])
def test_the_open_bandit_logs_give_their_known_answers(qwise, name):
    expected = json.loads((DATA / "obd" / "expected.json").read_text())[name]
    found = qwise("estimate", DATA / "obd" / name, "uniform")
    figures = found | {key: found[key]["value"] for key in ("ips", "snips")}
    for key in "ips", "snips", "effective_sample_size", "max_weight":
        assert figures[key] == pytest.approx(expected[key], rel=expected["relative_tolerance"])
    assert found["dr"]["low"] < 0.0046 < found["dr"]["high"]  # what the uniform policy really got


@public
def test_a_log_of_clinicians_gives_a_policy_no_worse_than_theirs():
    folder = DATA / "icu-sepsis"
    problem = qw.load(folder / "transitions.csv.gz", discount=1, start=folder / "start.csv")
    found = qw.fit(qw.record(problem, folder / "expert-policy.csv", episodes=20_000), discount=1)
    assert qw.evaluate(problem, found.on(problem)).value > 0.781845 - 0.001
