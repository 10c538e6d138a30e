"""The commands for studies: compare, tune and report."""

import qwise as qw
from qwise.base.progress import announce
from qwise.cli.learning import run_training
from qwise.cli.options import (
    OUTPUT,
    PROBLEM,
    TRAINING,
    OutputOptions,
    ProblemName,
    ProblemOptions,
    TrainingOptions,
)


def compare(
    problem: ProblemName = "",
    /,
    *,
    agent: list[str] | None = None,
    runs_out: str | None = None,
    training: TrainingOptions = TRAINING,
    options: ProblemOptions = PROBLEM,
    output: OutputOptions = OUTPUT,
) -> None:
    """Train several agents on the same seeds, and say which differences are real.

    Args:
        agent: An agent, as for train. Give it two or more times.
        runs_out: Write a table with a row for each run of each agent.
    """
    run_training(qw.compare, problem, agent, runs_out, training, options, output)


def tune(
    problem: ProblemName = "",
    /,
    *,
    agent: str | None = None,
    runs_out: str | None = None,
    training: TrainingOptions = TRAINING,
    options: ProblemOptions = PROBLEM,
    output: OutputOptions = OUTPUT,
) -> None:
    """Find the best of several settings, and measure it on fresh seeds.

    Args:
        agent: An agent with lists of values to try: "sarsa:step_size=[0.1,0.5],epsilon=[0.05,0.2]".
        runs_out: Write a table with a row for each run of the search.
    """
    run_training(qw.tune, problem, agent, runs_out, training, options, output)


def report(saved: str, /, *, out: str = "report.html") -> None:
    """Write a saved result as one HTML page that needs no network.

    Args:
        saved: A .qwise file from train, compare or tune.
        out: Where the page goes. The default is report.html.
    """
    qw.report(saved, out)
    announce(f"The report is in {out}.")
