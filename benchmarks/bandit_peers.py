"""What bench_bandits.py measures qwise against."""

import bisect
import itertools
import random
import time

import numpy as np


def numpy_pulls(strategy: str, steps: int = 1000, runs: int = 2000, arms: int = 10) -> float:
    """NumPy, vectorised over runs. Pulls per second of "epsilon-greedy", "ucb" or "thompson"."""
    rng = np.random.default_rng(0)
    means, every = rng.random((runs, arms)), np.arange(runs)
    pulls, value = np.zeros((runs, arms)), np.zeros((runs, arms))
    began = time.perf_counter()
    for t in range(steps):
        if strategy == "epsilon-greedy":
            arm = np.where(rng.random(runs) < 0.1, rng.integers(arms, size=runs), value.argmax(1))
        elif strategy == "thompson":
            arm = rng.beta(1 + value * pulls, 1 + (1 - value) * pulls).argmax(1)
        elif t < arms:
            arm = np.full(runs, t)
        else:
            arm = (value + np.sqrt(2 * np.log(t) / pulls)).argmax(1)
        reward = rng.random(runs) < means[every, arm]
        pulls[every, arm] += 1
        value[every, arm] += (reward - value[every, arm]) / pulls[every, arm]
    return steps * runs / (time.perf_counter() - began)


def wabbit(arms, features, parse_once):
    """Its cheapest learner that gives probabilities: epsilon-greedy over a fixed set of arms."""
    from vowpalwabbit import Workspace

    learner = Workspace(f"--cb_explore {arms} --epsilon 0.1 --cb_type ips --quiet")
    template = "| " + " ".join(f"{i}:%.4f" for i in range(features))

    def play(context, rewards):
        text = "|" if context is None else template % tuple(context.tolist())
        example = learner.parse(text) if parse_once else text
        chances = learner.predict(example)
        arm = min(bisect.bisect(list(itertools.accumulate(chances)), random.random()), arms - 1)
        label = f"{arm + 1}:{-rewards[arm]}:{chances[arm]:.4f}"
        if parse_once:
            example.set_label_string(label)
            learner.learn(example)
            learner.finish_example(example)
        else:
            learner.learn(f"{label} {text}")

    return play


def mabwiser(name, arms, features):
    from mabwiser.mab import MAB, LearningPolicy

    policies = {
        "epsilon-greedy": LearningPolicy.EpsilonGreedy(0.1),
        "ucb": LearningPolicy.UCB1(),
        "thompson": LearningPolicy.ThompsonSampling(),
        "linucb": LearningPolicy.LinUCB(),
        "linear-thompson": LearningPolicy.LinTS(),
    }
    learner = MAB(list(range(arms)), policies[name])
    first = np.ones((arms, features)) if name.startswith("lin") else None
    learner.fit(list(range(arms)), [0] * arms, first)

    def play(context, rewards):
        contexts = None if context is None else context[np.newaxis]
        arm = learner.predict(contexts)
        learner.partial_fit([arm], [rewards[arm]], contexts)

    return play
