import math
import sys

import numpy as np
import pytest

import qwise as qw

MOVING_AI = "type octile\nheight 3\nwidth 5\nmap\n...@.\n.T.@.\n...@.\n"
P = [[[1, 0], [1, 0]], [[0, 1], [0, 1]]]
R = [[0, 0], [1, 1]]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def load(tmp_path):
    def load(name, content, **settings):
        file = tmp_path / name.partition(":")[0]
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return qw.load(name, **settings)

    return load


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("map.txt", "S.G\n.#H"),
        ("map.map", "\r\n s . g \r\n . x h\r\n".encode("utf-16")),
        ("map.csv", '\ufeffS,.,G,\n.,"#",H,\n,,,\n'),
        ("map.txt", "S\t.\tG\n.\t#\tH\n"),
        ("map", "S;.;G\n.;#;H\n"),
    ],
)
def test_a_text_map_is_read_however_it_was_saved(load, name, content):
    assert load(name, content).grid.rows == ("S.G", ".#H")


def test_a_text_map_takes_a_goal_and_rewards(load):
    mdp = load("map.txt", "S.G", goal="0,1", goal_reward=7)
    assert (mdp.terminal_states, mdp.outcomes((0, 0), "right")) == ([(0, 1)], [(1, (0, 1), 7)])


@pytest.mark.parametrize("text", [MOVING_AI, MOVING_AI.replace("\n", ",\r\n").encode("utf-8-sig")])
def test_moving_ai_moves_cut_no_corner(load, text):
    mdp = load("a.map", text, goal=(2, 2), start="0,0")
    assert mdp.legal_actions((0, 1)) == ["right", "left"]
    assert str(mdp.objective) == "least total cost"
    assert (len(mdp.states), mdp.start[0]) == (8, 1)  # the column behind the wall is left out


def test_a_moving_ai_diagonal_costs_root_two(load):
    mdp = load("a.map", MOVING_AI.replace("T", "."), goal="2,2")
    assert mdp.outcomes((0, 0), "down-right") == [(1, (1, 1), math.sqrt(2))]


def test_a_start_with_no_path_has_no_answer(load):
    with pytest.raises(qw.SolveError, match="No path"):
        load("a.map", MOVING_AI, goal="0,0", start="0,4")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (MOVING_AI, {}, "needs a goal"),
        (MOVING_AI, {"goal": "1,1"}, "is a wall"),
        (MOVING_AI, {"goal": "4,0"}, "off the map"),
        (MOVING_AI, {"goal": "top"}, "row,column"),
        (MOVING_AI[:-6], {"goal": "0,0"}, "2 rows, but its height is 3"),
        (MOVING_AI.replace("T", "?"), {"goal": "0,0"}, "Line 6 has '[?]' as cell 2"),
        (MOVING_AI.replace("3", "9000000").replace("5", "9000000"), {}, "would need about"),
        ("S,,G\n.,.,.", {}, "Line 1"),
        ("S.G", {"columns": "a=b"}, "no setting 'columns'"),
    ],
)
def test_a_faulty_map_is_refused(load, text, settings, message):
    with pytest.raises(qw.InputError, match=rf"a\.map.*{message}"):
        load("a.map", text, **settings)


def test_the_axes_of_an_npz_are_fixed_or_declared():
    np.savez("plain.npz", P=P, R=R, discount=0.9)
    np.savez("declared.npz", P=P, R=R, discount=0.9, axes="ass")
    assert np.allclose(qw.solve(qw.load("plain.npz")).values, [0, 10])
    assert np.allclose(qw.solve(qw.load("plain.npz", axes="ass")).values, [9, 10])
    assert np.allclose(qw.solve(qw.load("declared.npz")).values, [9, 10])
    with pytest.raises(qw.InputError, match="says that its axes are 'ass'"):
        qw.load("declared.npz", axes="sas")
    np.savez("turned.npz", P=np.full((2, 3, 3), 1 / 3), R=np.zeros(3))
    with pytest.raises(qw.InputError, match="'ass' for"):
        qw.load("turned.npz", discount=0.9)


def test_an_npz_holds_labels_and_options_that_the_caller_may_replace():
    np.savez(
        "m.npz", P=P, R=R, states=["lo", "hi"], actions=[[0, 1], [1, 0]], start="hi", horizon=3
    )
    mdp = qw.load("m.npz", discount=0.5)
    assert (mdp.legal_actions("hi"), mdp.start.tolist()) == ([(0, 1), (1, 0)], [0, 1])
    assert mdp.objective.kind == "discounted"


def test_pickles_are_never_loaded(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, ("ran", "w")

    np.savez("m.npz", P=np.array([Marker()]), R=R)
    with pytest.raises(qw.InputError, match="P holds pickled objects"):
        qw.load("m.npz", discount=0.9)
    assert not (tmp_path / "ran").exists()


def test_a_damaged_npz_is_refused_or_unharmed(load, tmp_path):
    np.savez("m.npz", P=P, R=R)
    whole, refused = (tmp_path / "m.npz").read_bytes(), 0
    for at in range(0, len(whole), 3):
        try:
            mdp = load("d.npz", whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], discount=0.9)
        except qw.InputError:
            refused += 1
        else:
            assert [mdp.outcomes(s, s) for s in (0, 1)] == [[(1, 0, 0)], [(1, 1, 1)]]
    assert refused > 100


CODE = """import qwise as qw
def make(size=1):
    return qw.gridworld(["S" + "." * size + "G"])
model = make()
def broken():
    return 1 / 0
if __name__ == "__main__":
    raise SystemExit
"""


def test_a_python_file_gives_a_problem_or_a_function_that_makes_one(load):
    assert load("mine.py:model", CODE, discount=0.5).discount == 0.5
    assert len(load("mine.py:make", CODE, size=3).states) == 5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine.py", "Say what to take"),
        ("mine.py:modle", "Did you mean 'model'"),
        ("mine.py:broken", r"mine\.py, line 6: ZeroDivisionError"),
        ("mine.py:qw", "not a problem"),
    ],
)
def test_a_faulty_python_file_is_reported(load, name, message):
    with pytest.raises(qw.InputError, match=message):
        load(name, CODE)
