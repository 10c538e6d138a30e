"""The command line and its pictures."""

import json
import subprocess
import sys

import matplotlib.image
import numpy as np
import pytest

import qwise as qw
from qwise.cli import run


@pytest.fixture
def qwise(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert run(line.split()) == status
        out, err = capsys.readouterr()
        if "--json" in line:
            return json.loads(out, parse_constant=pytest.fail)
        return err if status else out

    return call


def test_demo_shows_the_path_the_optimum_and_a_picture(qwise):
    out = qwise("demo")
    for text in "100 runs of 500 episodes", "8.641306958", "100 of 100", "(8 steps)", "→":
        assert text in out
    assert matplotlib.image.imread("qwise-demo.png").std() > 0.1


def test_policy_that_is_written_is_the_one_that_was_graded(qwise, tmp_path):
    trained = qwise("train FrozenLake-v1 --steps 2000 --runs 5 --json --out p.csv --save p.qwise")
    assert (tmp_path / "p.csv").read_text("utf-8-sig").startswith("state,action,value")
    assert len(trained["gap"]) == 5
    for policy in "p.csv", "p.qwise":
        graded = qwise(f"evaluate FrozenLake-v1 {policy} --json")
        assert graded["gap"] == pytest.approx(min(trained["gap"]))
        assert graded["gap"] > 0


def test_json_is_strict(qwise):
    assert qwise("train cliff --steps 5 --runs 1 --json")["value"] == ["-inf"]
    assert qwise("train Blackjack-v1 --steps 50 --runs 1 --json")["gap"] is None


def test_problem_settings_reach_the_problem(qwise):
    assert qwise("solve Taxi-v4 --set is_rainy=True --json")["start_value"] == pytest.approx(
        2.247629324
    )
    assert qwise("solve FrozenLake-v1 --set is_slippery=false --json")[
        "start_value"
    ] == pytest.approx(0.99**5)
    assert qwise("solve maze --start 4,3 --discount 0.5 --json")["start_value"] == pytest.approx(10)
    assert len(qwise("train maze --policy uniform --agent td --steps 99 --json")["error"]) == 100


def test_list_names_problems_agents_explorers_and_schedules(qwise):
    assert all(word in qwise("list") for word in ("maze", "model-based", "UCB(c)", "Adaptive("))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve mase", "Did you mean 'maze'"),
        ("solve Taxi-v3", "Taxi-v4"),
        ("train", "Name a problem"),
        ("train maze --steps many", "--steps"),
        ("train maze --steps 1e14 --out policy.doc", "policy.doc"),
        ("train maze --steps 1e14 --plot missing/a.png", "no folder"),
    ],
)
def test_bad_input_is_one_error_and_status_2(qwise, line, message):
    assert message in qwise(line, status=2)


def test_help_and_import_load_nothing_heavy():
    program = (
        "import sys, qwise.cli; qwise.cli.run(['train', '--help'])\n"
        "assert not {'numba', 'numpy', 'jax', 'matplotlib', 'dask', 'polars'} & set(sys.modules)"
    )
    assert b"--steps" in subprocess.check_output([sys.executable, "-c", program])


def test_plots_draw_the_results_and_keep_names_as_text(tmp_path):
    result = qw.train("maze", steps=2000, runs=5)
    figure = qw.plot.curves({r"$\oops$": result, "_hidden": result})
    assert np.allclose(figure.axes[3].lines[0].get_ydata(), result.gap_history.mean(axis=0))
    assert len(figure.axes[0].get_legend().get_texts()) == 2
    qw.plot.save(figure, tmp_path / "curves.svg")
    titles = " ".join(axes.get_title("left") for axes in qw.plot.overview(result).axes)
    assert all(word in titles for word in ("Policy", "Gap", "Return", "Steps", "Exploration"))
    path = qw.plot.grid(qw.solve("maze")).axes[0].lines[0].get_xydata().tolist()
    assert (path[0], path[-1], len(path)) == ([0, 0], [4, 4], 9)
