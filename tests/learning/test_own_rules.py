"""Rules that users write."""

import dataclasses
import inspect
import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import qwise as qw

BONUS = 0.0
ONCE = qw.MDP.from_function(lambda *_: [(1, qw.END, 1)], start=0, actions=[0], discount=1)


def learned(agent):
    return qw.train(ONCE, agent, steps=1, runs=1).q[0, 0]


def bonus():
    return BONUS


@dataclasses.dataclass(frozen=True)
class Leaning(qw.Rule):
    lean: float = 1.0

    def update(self, table, step):
        ahead = self.lean * table.best(step.next_state) + bonus()
        return table.move(step.pair, step.reward + table.discount * ahead)


def test_own_rule_can_repeat_q_learning_to_the_bit_and_be_saved(tmp_path):
    options = {"problem": "FrozenLake-v1", "steps": 5000, "runs": 3}
    qw.train(agent=Leaning(lean=1), **options | {"steps": 2000}).save(tmp_path / "own.qwise")
    assert str(qw.open(tmp_path / "own.qwise").agent) == "Leaning()"
    with pytest.raises(qw.InputError, match=r"pass Leaning\(\) again"):
        qw.train(resume=tmp_path / "own.qwise", steps=5000)
    own = qw.train(agent=Leaning(), resume=tmp_path / "own.qwise", steps=5000)
    assert np.array_equal(own.q, qw.train(**options).q)


def test_rule_redefined_under_one_name_runs_the_new_code():
    class Mine(qw.Rule):
        def update(self, table, step):
            return table.move(step.pair, 2.0)

    assert learned(Mine()) == 2

    class Mine(qw.Rule):
        def update(self, table, step):
            return table.move(step.pair, 3.0)

    assert learned(Mine()) == 3


def test_changed_global_is_noticed_even_inside_a_helper(monkeypatch):
    assert learned(Leaning()) == 1
    monkeypatch.setitem(globals(), "BONUS", 4.0)
    assert learned(Leaning()) == 5


class Misspelt(qw.Rule):
    def update(self, table, step):
        target = step.reward
        return table.moov(step.pair, target)


class Allocating(qw.Rule):
    def update(self, table, step):
        target = step.reward
        return table.move(step.pair, target + np.ones(3).sum())


class Forgetful(qw.Rule):
    def update(self, table, step):
        target = step.reward
        return table.move(step.pair, target + undefined)  # noqa: F821


class Hasty(qw.Rule):
    def update(self, table, step):
        target = step.reward
        return table.move(target)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Misspelt, "moov"),
        (Allocating, "new array"),
        (Forgetful, "not defined"),
        (Hasty, "missing .* 'target'"),
    ],
)
def test_rule_that_cannot_compile_names_its_line(rule, cause):
    line = inspect.getsourcelines(rule.update)[1] + 2
    with pytest.raises(
        qw.InputError, match=f"(?s)test_own_rules.py, line {line}.*\n.*{cause}"
    ) as caught:
        learned(rule())
    assert len(str(caught.value)) < 600


class Straying(qw.Rule):
    way: int

    def update(self, table, step):
        far = step.pair + 10**9
        if self.way == 0:
            table.q[far] = 1
        elif self.way == 1:
            table.move(-far, 1.0)
        return table.best(far) if self.way == 2 else table.allows(far * (self.way == 3))


@pytest.mark.parametrize("way", range(4))
def test_bad_index_is_an_error_not_a_crash(way):
    with pytest.raises(qw.InputError, match=r"Straying\(way=.\) used an index"):
        learned(Straying(way=way))


config = types.ModuleType("config")
config.bonus, config.RATE = bonus, 1.0


def test_change_inside_a_module_is_noticed(monkeypatch):
    class Configured(qw.Rule):
        def update(self, table, step):
            return table.move(step.pair, config.RATE + config.bonus())

    assert learned(Configured()) == 1
    monkeypatch.setattr(config, "RATE", 7.0)
    assert learned(Configured()) == 7


def test_new_default_needs_no_type_and_new_settings_go_by_name():
    class Slow(qw.QLearning):
        step_size = 0.5

    assert Slow().step_size == 0.5
    with pytest.raises(qw.InputError, match="by name"):
        Leaning(0.8)


def test_divergence_is_reported():
    with pytest.raises(qw.SolveError, match="diverged"):
        qw.train("three-state", Leaning(lean=1e9), steps=10_000, runs=2)


def test_edit_to_a_helper_in_another_file_is_not_hidden_by_the_cache(tmp_path):
    shutil.copytree(
        Path(qw.__file__).parent, tmp_path / "qwise", ignore=shutil.ignore_patterns("*.nb?")
    )
    program = (
        "from qwise import QLearning as Q; print(Q().start(1, 1, discount=0).update(0, 0, 1, 0))"
    )

    def run(**variables):
        env = os.environ | {"PYTHONPATH": str(tmp_path)} | variables
        done = subprocess.run(
            [sys.executable, "-c", program], env=env, capture_output=True, text=True
        )
        return done.stdout.strip(), "Compiling" in done.stderr

    assert [run(), run()] == [("1.0", True), ("1.0", False)]
    table = tmp_path / "qwise/tabular/table.py"
    table.write_text(table.read_text().replace("float = target - ", "float = 2 * target - "))
    assert run() == ("2.0", True)
    assert run(NUMBA_DISABLE_JIT="1") == ("2.0", False)
