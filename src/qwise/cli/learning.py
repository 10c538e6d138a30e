"""The commands that train one agent: demo and train."""

from collections.abc import Callable
from typing import Any

import qwise as qw
from qwise.base.errors import InputError
from qwise.base.progress import announce
from qwise.cli.options import (
    OUTPUT,
    PROBLEM,
    TRAINING,
    OutputOptions,
    ProblemName,
    ProblemOptions,
    TrainingOptions,
)
from qwise.cli.output import NO_VALUES, check, show


def demo(*, plot: str = "qwise-demo.png", out: str | None = None, json: bool = False) -> None:
    """Watch Q-learning learn a maze 100 times, and see how close it gets.

    Args:
        plot: Where the picture goes. The default is qwise-demo.png.
        out: Write the policy as a table.
        json: Print one JSON object in place of the summary.
    """
    output = OutputOptions(json=json, out=out, plot=plot)
    check(output)
    epsilon = qw.Exponential(0.3, rate=0.995, floor=0.01, per="episode")
    agent = qw.QLearning(step_size=0.1, explore=qw.EpsilonGreedy(epsilon))
    show(qw.train("maze", agent, episodes=500, runs=100), output)
    announce(f"\nThe picture is in {plot}. Next, try: qwise train Taxi-v4")


def train(
    problem: ProblemName = "",
    /,
    *,
    agent: str | None = None,
    runs_out: str | None = None,
    training: TrainingOptions = TRAINING,
    options: ProblemOptions = PROBLEM,
    output: OutputOptions = OUTPUT,
) -> None:
    """Train an agent over many runs, and grade each against the optimum.

    Args:
        agent: A name from `qwise list`, or file.py:Name, with any settings:
            "sarsa:step_size=0.5,explore=UCB(2)". The default is q-learning,
            or on a bandit thompson (linucb with context).
        runs_out: Write a table with a row for each run.
    """
    run_training(qw.train, problem, agent, runs_out, training, options, output)


def run_training(
    verb: Callable[..., Any],
    problem: str,
    agent: Any,
    runs_out: str | None,
    training: TrainingOptions,
    options: ProblemOptions,
    output: OutputOptions,
) -> None:
    """What train, compare and tune share."""
    from qwise.tables.write import write_table

    check(output, problem, options.start, options.policy, also_writes=runs_out)
    if not problem and training.resume and options.given():
        raise InputError("Name the problem too, or leave its options out to use the saved one.")
    loaded = options.load(problem) if problem else None
    if loaded and (output.out or output.out_values or output.out_q):
        _check_tables(loaded, agent, output)
    result = verb(loaded, agent, **vars(training))
    show(result, output)
    if runs_out:
        write_table(getattr(result, "runs_frame", result.to_frame)(), runs_out)


def _check_tables(problem: Any, agents: str | list[str] | None, output: OutputOptions) -> None:
    """Refuse, before the work, a table that the result might not have."""
    from qwise.agents import parse_agent
    from qwise.experiment.deep_training import check_tables
    from qwise.experiment.families import usual_agent
    from qwise.model.bandit import Bandit

    if isinstance(problem, Bandit) and (output.out_values or output.out_q):
        raise InputError(NO_VALUES)
    for agent in agents if isinstance(agents, list) else [agents or usual_agent(problem)]:
        check_tables(problem, parse_agent(agent)[0], with_q=bool(output.out_q))
