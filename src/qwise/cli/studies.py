"""The commands that train several agents: compare and tune."""

import qwise as qw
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
