"""The commands for logs: fit, estimate and record."""

from typing import Annotated

from cyclopts import Parameter

import qwise as qw
from qwise.base.progress import announce
from qwise.base.summary import counted
from qwise.cli.options import OUTPUT, PROBLEM, OutputOptions, ProblemName, ProblemOptions
from qwise.cli.output import check, show

LogName = Annotated[str, Parameter(help="A table with a row for each decision that was made.")]
PolicyName = Annotated[
    str, Parameter(name="POLICY", help='A table, a saved .qwise result, or "uniform".')
]


def fit(
    log: LogName,
    /,
    *,
    discount: float | None = None,
    method: str | None = None,
    start: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    minimize: bool | None = None,
    columns: str | None = None,
    seed: int = 0,
    out_evidence: str | None = None,
    output: OutputOptions = OUTPUT,
) -> None:
    """Find a better policy from a log, and estimate its worth on rows that did not choose it.

    Args:
        discount: From 0 to 1, where 1 means total reward.
        method: safe, the default, changes only what the log shows to help. maximum-likelihood
            takes the counts at their word.
        start: A state, or a table of start probabilities. The default is as the episodes began.
        minimize: The rewards are costs.
        columns: The log's own headers, such as state=Stage,episode=Patient.
        seed: Picks the episodes that are held out.
        out_evidence: Write a table with a row for each action that the log has in each state.
    """
    from qwise.tables.write import write_table

    check(output, log, start, also_writes=out_evidence)
    found = qw.fit(
        log,
        discount=discount,
        method=method,
        start=start,
        minimize=minimize,
        columns=columns,
        seed=seed,
    )
    show(found, output)
    if out_evidence:
        write_table(found.evidence(), out_evidence)


def estimate(
    log: LogName,
    policy: PolicyName,
    /,
    *,
    discount: float | None = None,
    minimize: bool | None = None,
    columns: str | None = None,
    max_weight: float | None = None,
    seed: int = 0,
    json: bool = False,
    out: str | None = None,
    plot: str | None = None,
    report: str | None = None,
) -> None:
    """Say what a policy would have earned, from a log of another.

    Args:
        discount: For a log of episodes: from 0 to 1, where 1 means total reward.
        minimize: The rewards are costs.
        columns: The log's own headers, such as context=Country,reward=Bought.
        max_weight: For a bandit's log: cap the weights, for less noise and some bias.
        seed: Picks the folds of the reward model.
        json: Print one JSON object in place of the summary.
        out: Write the estimates as a table.
        plot: Draw the estimates: .png, .svg or .pdf.
        report: Write a report: one .html page that needs no network.
    """
    output = OutputOptions(json=json, out=out, plot=plot, report=report)
    check(output, log, policy)
    found = qw.estimate(
        log,
        policy,
        discount=discount,
        minimize=minimize,
        columns=columns,
        max_weight=max_weight,
        seed=seed,
    )
    show(found, output)


def record(
    problem: ProblemName,
    policy: PolicyName = "uniform",
    /,
    *,
    out: str,
    episodes: float | None = None,
    steps: float | None = None,
    epsilon: float = 0.0,
    seed: int = 0,
    options: ProblemOptions = PROBLEM,
) -> None:
    """Write a log of a policy at work, to rehearse fit and estimate where the truth is known.

    Args:
        out: Where the log goes: .csv, .tsv, .parquet or .xlsx.
        episodes: How many to play. The default is 1,000.
        steps: How many rows to write, in place of --episodes.
        epsilon: The chance of a random action in place of the policy's.
        seed: Fixes every random draw.
    """
    from qwise.tables.write import write_table

    check(OUTPUT, problem, policy, options.start, also_writes=out)
    loaded = options.load(problem)
    log = qw.record(loaded, policy, episodes=episodes, steps=steps, epsilon=epsilon, seed=seed)
    write_table(log, out)
    announce(f"The log of {counted(len(log), 'row')} is in {out}.")
