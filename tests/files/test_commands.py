"""Files through the command line. Public data is used if QWISE_DATA names its folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from qwise import cli

REPAIRS = Path(__file__).parents[2] / "examples" / "repairs.csv"


@pytest.fixture
def qwise(capsys):
    def run(*arguments):
        assert cli.run([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


def public(folder, name):
    """The path of a public data file, and its known answers."""
    path = Path(os.environ.get("QWISE_DATA", "missing"), folder, name)
    if not path.exists():
        pytest.skip("QWISE_DATA does not name the folder of public data")
    return path, json.loads(path.with_name("expected.json").read_text())[name]


def test_a_spreadsheet_gives_tables_that_agree_and_read_back(qwise, tmp_path):
    policy, values, q = (tmp_path / name for name in ("p.xlsx", "v.csv", "q.parquet"))
    outs = "--out", policy, "--out-values", values, "--out-q", q
    qwise("solve", REPAIRS, "--discount", 0.95, *outs)
    # new = 0.95 (0.7 new + 0.3 worn) and worn = 500 + 0.95 (0.8 new + 0.2 worn)
    assert pl.read_csv(values)["value"][:2].to_list() == pytest.approx(
        [190_000 / 73, 670_000 / 219]
    )
    least = pl.read_parquet(q).group_by("state", maintain_order=True).agg(pl.min("q"))
    assert least["q"].to_list() == pytest.approx(pl.read_csv(values)["value"].to_list())
    assert qwise("evaluate", REPAIRS, policy, "--discount", 0.95)["gap"] == pytest.approx(
        0, abs=1e-6
    )


def test_a_policy_for_each_step_reads_back(qwise, tmp_path, capsys):
    best = qwise("solve", REPAIRS, "--horizon", 6, "--out", tmp_path / "p.csv")
    assert best["policy_by_step"][0] != best["policy_by_step"][-1]
    back = qwise("evaluate", REPAIRS, tmp_path / "p.csv", "--horizon", 6)
    assert back["value"] == pytest.approx(best["start_value"])
    assert cli.run(["evaluate", str(REPAIRS), str(tmp_path / "p.csv"), "--horizon", "7"]) == 2
    assert "a policy for 6 steps" in capsys.readouterr().err


def test_a_command_does_not_write_over_its_input(tmp_path):
    model = tmp_path / "m.csv"
    model.write_bytes(REPAIRS.read_bytes())
    assert cli.run(["solve", str(model), "--discount", "0.9", "--out", str(model)]) == 2
    assert model.read_bytes() == REPAIRS.read_bytes()


def test_a_label_is_spelled_out_where_the_terminal_lacks_its_letters(tmp_path):
    (tmp_path / "m.csv").write_text("s,a,sp,p,r\nusé,go,end,1,4\n", "utf-8")
    command = sys.executable, "-m", "qwise", "solve", tmp_path / "m.csv", "--discount", "0.5"
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"us\xe9" in subprocess.check_output(command, env=ascii_only)


def test_columns_and_a_start_table_are_options(qwise, tmp_path):
    (tmp_path / "m.csv").write_text("now,a,to,p,gain\n007,go,end,1,4\n7,go,end,1,8\n")
    (tmp_path / "start.csv").write_text("state;chance\n007;0,25\n7;0,75\n")
    model = tmp_path / "m.csv", "--discount", 0.5, "--columns", "state=now,reward=gain"
    assert qwise("solve", *model, "--start", tmp_path / "start.csv")[
        "start_value"
    ] == pytest.approx(7)
    assert qwise("solve", *model, "--start", "007")["start_value"] == pytest.approx(4)


@pytest.mark.parametrize("name", ["riverswim_mdp.csv", "machine_replacement_mdp.csv"])
def test_published_tables_give_their_values(qwise, name):
    path, known = public("craam", name)
    found = qwise("solve", path, "--discount", known["discount"])
    assert found["values"] == pytest.approx(known["values"], abs=known["tolerance"], rel=0)
    assert all(found["policy"][s] in best for s, best in known["optimal_actions"].items())


def test_the_sepsis_policies_have_their_published_values(qwise):
    path, known = public("icu-sepsis", "transitions.csv.gz")
    options = "--discount", 1, "--start", path.with_name(known["start"])
    best = qwise("solve", path, *options)
    found = {
        "optimal": best["start_value"],
        "random": qwise("evaluate", path, "uniform", *options)["value"],
        "expert": qwise("evaluate", path, path.with_name(known["expert_policy"]), *options)[
            "value"
        ],
    }
    assert found == pytest.approx(known["start_value"], abs=known["tolerance"], rel=0)
    assert [s for s, action in best["policy"].items() if action is None] == known["terminal_states"]


@pytest.mark.parametrize("name", ["random-32-32-10.map", "maze512-32-9.map"])
def test_moving_ai_paths_have_their_published_lengths(qwise, name):
    path, known = public("movingai", name)
    # The large map prints a quarter of a million values each time, so take every fifth path.
    for scenario in known["scenarios"][:: -5 if known["free_cells"] > 10_000 else 1]:
        start, goal = (f"{y},{x}" for x, y in (scenario["start_xy"], scenario["goal_xy"]))
        found = qwise("solve", path, "--start", start, "--goal", goal)
        assert found["start_value"] == pytest.approx(scenario["length"], abs=known["tolerance"])
        assert len(found["values"]) == known["free_cells"]
