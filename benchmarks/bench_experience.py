"""The steps needed until 90% of runs are within 2% of the optimum, doubling from 1,000."""

import itertools
import statistics

from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import qwise as qw

RUNS, SEED, MOST = 50, 1, 2_048_000  # the defaults were chosen on seed 0
SETTINGS = [
    qw.QLearning(step_size, qw.EpsilonGreedy(epsilon))
    for step_size, epsilon in itertools.product(
        (0.1, 0.5, qw.ByVisits(half=10), qw.ByVisits()), (0.1, 0.3)
    )
]
# What another choice of eight settings reached in an earlier trial. The smaller figure counts.
BEST_KNOWN = {"FrozenLake8x8-v1": 1_024_000, "CliffWalkingSlippery-v1": 256_000}


def needed(problem, agents):
    """For the quickest of some agents."""
    results, steps = dict.fromkeys(agents), 1000
    while steps <= MOST:
        for agent in agents:
            options = {"runs": RUNS, "seed": SEED, "checkpoints": 1, "resume": results[agent]}
            results[agent] = qw.train(problem, agent, steps=steps, **options)
            if results[agent].near_history[:, -1].mean() >= 0.9:
                return steps
        steps *= 2
    return steps  # a lower bound


def in_other_units(name, scale=1, shift=0):
    mdp = qw.load(name)
    return qw.MDP.from_function(
        lambda s, a: [(p, after, scale * r + shift) for p, after, r in mdp.outcomes(s, a)],
        actions=mdp.legal_actions,
        start=dict(zip(mdp.states, mdp.start, strict=True)),
        discount=mdp.discount,
        time_limit=mdp.time_limit,
    )


def report(title, problems):
    print(f"\n| {title} | best of eight Q-learning settings | model-based | times fewer |")
    print("|---|---|---|---|")
    ratios = []
    for name, problem in problems.items():
        theirs, ours = needed(problem, SETTINGS), needed(problem, [qw.ModelBased()])
        theirs = min(theirs, BEST_KNOWN.get(name, theirs))
        ratios.append(theirs / ours)
        cells = (f"{n:,}" if n <= MOST else f"over {MOST:,}" for n in (theirs, ours))
        print(f"| {name} | {' | '.join(cells)} | {ratios[-1]:g} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.1f} |")


def tuned_on():
    names = "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalkingSlippery-v1"
    report("tuned on", {name: qw.load(name) for name in names})


def other_units():
    problems = {
        "river-swim": qw.load("river-swim"),
        "FrozenLake-v1, times 1,000": in_other_units("FrozenLake-v1", scale=1000),
        "Taxi-v4, times 1,000": in_other_units("Taxi-v4", scale=1000),
        "FrozenLake-v1, less 0.005 a step": in_other_units("FrozenLake-v1", shift=-0.005),
        "Taxi-v4, less 5 a step": in_other_units("Taxi-v4", shift=-5),
        "river-swim, plus 1,000 a step": in_other_units("river-swim", shift=1000),
    }
    report("other units", problems)


def not_tuned_on():
    lake = generate_random_map(6, 0.9, seed=3)
    problems = {name: qw.load(name) for name in ("windy", "dyna-maze", "world-4x3", "inventory")}
    problems["rainy Taxi-v4"] = qw.load("Taxi-v4", is_rainy=True)
    problems["a random 6x6 lake"] = qw.load("FrozenLake-v1", desc=lake)
    problems["inventory"] = problems["inventory"].replace(discount=0.9)
    report("not tuned on", problems)


if __name__ == "__main__":
    tuned_on()
    other_units()
    not_tuned_on()
