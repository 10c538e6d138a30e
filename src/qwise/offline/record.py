"""`record`: a log from a problem whose truth is known, to rehearse an analysis on."""

from typing import Any

import numpy as np
import polars as pl

from qwise.base import checks
from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel
from qwise.base.errors import InputError
from qwise.base.streams import STREAM, seeds, uniform
from qwise.experiment.evaluate import policy_in
from qwise.model.as_policy import as_policy
from qwise.model.bandit import Bandit
from qwise.model.frames import labels_at
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.simulator import Simulator
from qwise.offline.target import target_of
from qwise.problems.load import load
from qwise.tabular.world import World, world_of

DEFAULT_EPISODES = 1000
BYTES_A_ROW, NO_END = 150, 2**62
ROWS_AT_ONCE = 2**16
_EPISODE, _STEP, _STATE = range(3)


def record(
    problem: Any,
    policy: Any = "uniform",
    *,
    episodes: float | None = None,
    steps: float | None = None,
    epsilon: float = 0.0,
    seed: int = 0,
) -> pl.DataFrame:
    """A log of a policy at work, for this many `episodes` (1,000 by default) or `steps`.

    With a chance of `epsilon`, it takes any legal action at random. An episode that the time limit
    cuts short is not marked as terminated. On a bandit, each episode is one pull.

    >>> record("random-walk", episodes=1).columns
    ['episode', 'step', 'state', 'action', 'reward', 'next_state', 'terminated', 'propensity']
    """
    if episodes is not None and steps is not None:
        raise InputError("Give episodes or steps, not both.")
    epsilon, seed = checks.number("epsilon", epsilon, 0, 1), checks.count("seed", seed, 0)
    if steps is None:
        most = checks.count("episodes", DEFAULT_EPISODES if episodes is None else episodes), NO_END
    else:
        most = NO_END, checks.count("steps", steps)
    _check_size(min(most))
    problem = load(problem)
    if isinstance(problem, Bandit):
        return _play_bandit(problem, policy, epsilon, min(most), seed)
    given = as_policy(problem, policy_in(policy))
    play = _play_model if isinstance(problem, MDP) else _play_simulator
    columns = play(problem, given, epsilon, *most, seed)
    for name in "state", "action", "next_state":
        labels = problem.actions if name == "action" else problem.states
        columns[name] = labels_at(labels, columns[name])
    return pl.DataFrame(columns).rename({"reward": problem.objective.noun})


def _check_size(rows: int) -> None:
    checks.fits_in_memory("This log", rows * BYTES_A_ROW, "Ask for fewer episodes or steps.")


def _play_bandit(bandit: Bandit, policy: Any, epsilon: float, rows: int, seed: int) -> pl.DataFrame:
    if bandit.means is None or bandit.drift or bandit.features:
        raise InputError(
            f"{bandit.name} has no fixed means, so a log of it would have no known truth. "
            "Give it means, with no drift and no features."
        )
    arms, rng = bandit.arms, np.random.default_rng([seed, 1])
    chances = np.full(len(arms), 1 / len(arms))
    if not (isinstance(policy, str) and policy == "uniform"):
        target = target_of(policy, None, arms)
        for name in target.foreign:
            raise InputError(arms.unknown(name))
        chances = (1 - epsilon) * target.chances.toarray()[0] + epsilon * chances
    arm = rng.choice(len(arms), rows, p=chances)
    mean = bandit.means[arm]
    reward = (
        1.0 * (rng.random(rows) < mean) if bandit.noise is None else rng.normal(mean, bandit.noise)
    )
    return pl.DataFrame(
        {"action": labels_at(arms, arm), "reward": reward, "propensity": chances[arm]}
    )


def _play_model(
    mdp: MDP, policy: Policy, epsilon: float, episodes: int, steps: int, seed: int
) -> dict[str, Any]:
    model, choices, horizon = mdp.transitions, mdp.choices, mdp.objective.horizon
    by_step = [step.pair_weights() for step in getattr(policy, "steps", [policy])]
    weights = (1 - epsilon) * np.array(by_step) + epsilon * Policy.uniform(choices).pair_weights()
    world = world_of(mdp)
    numbered = world._replace(  # so that a sample says which outcome it was
        next_state=np.arange(len(world.next_state), dtype=np.uint32),
        time_limit=min(mdp.time_limit or horizon or world.time_limit, horizon or NO_END),
    )
    stream, cursor = seeds(seed, range(1), 1)[0].view(STREAM), np.zeros(3, np.int64)
    blocks, rows = [], 0
    while rows < steps and cursor[_EPISODE] < episodes:
        block = np.empty((4, min(ROWS_AT_ONCE, steps - rows)), np.int64)
        arrays = choices.first_pair, world.next_state, weights, stream, cursor, block
        blocks.append(block[:, : _fill(numbered, episodes, *arrays)])
        rows += blocks[-1].shape[1]
        _check_size(rows)
    episode, step, pair, outcome = np.concatenate(blocks, axis=1)
    shown = model.next_state if model.landing is None else model.landing
    return {
        "episode": episode,
        "step": step,
        "state": choices.pair_state[pair],
        "action": choices.pair_action[pair],
        "reward": mdp.objective.sign * world.reward[outcome] + 0.0,
        "next_state": np.where(shown == model.end, -1, shown)[outcome],
        "terminated": world.next_state[outcome] == model.end,
        "propensity": weights[np.minimum(step, len(weights) - 1), pair],
    }


@kernel
def _fill(
    world: World,
    episodes: int,
    first_pair: Ints,
    next_state: Ints,
    weights: Floats,
    streams: Any,
    cursor: Ints,
    block: Ints,
) -> int:
    """Go on from the cursor until the block is full or the episodes are done. Returns the rows."""
    stream, end = streams[0], len(first_pair) - 1
    for row in range(block.shape[1]):
        if cursor[_EPISODE] == episodes:
            return row
        step = cursor[_STEP]
        state = np.int64(next_state[world.start(stream)]) if step == 0 else cursor[_STATE]
        left, pair, now = uniform(stream), 0, min(step, len(weights) - 1)
        for option in range(first_pair[state], first_pair[state + 1]):
            pair = option if (left >= 0) & (weights[now, option] > 0) else pair
            left -= weights[now, option]
        outcome = world.sample(pair, stream)[0]
        block[0, row], block[1, row] = cursor[_EPISODE], step
        block[2, row], block[3, row] = pair, outcome
        cursor[_STEP], cursor[_STATE] = step + 1, next_state[outcome]
        if next_state[outcome] == end or step + 1 == world.time_limit:
            cursor[_EPISODE], cursor[_STEP] = cursor[_EPISODE] + 1, 0
    return int(block.shape[1])


def _play_simulator(
    problem: Simulator, policy: Policy, epsilon: float, episodes: int, steps: int, seed: int
) -> dict[str, Any]:
    weights = policy.pair_weights().reshape(len(problem.states), -1)
    rng, position = np.random.default_rng([seed, 1]), problem.coding.position
    rows: list[tuple[Any, ...]] = []
    episode = step = 0
    with problem.new_env() as env:
        while episode < episodes and len(rows) < steps:
            if step == 0:
                observation, info = env.reset(seed=None if rows else seed)
            state = position(observation)
            legal = np.asarray(info.get("action_mask", np.ones(weights.shape[1]))) > 0
            own = weights[state] * legal if (weights[state] * legal).any() else legal
            chances = (1 - epsilon) * own / own.sum() + epsilon * legal / legal.sum()
            action = rng.choice(len(chances), p=chances)
            observation, paid, ended, cut, info = env.step(problem.actions[action])
            outcome = float(paid), position(observation), bool(ended)
            rows.append((episode, step, state, action, *outcome, chances[action]))
            over = ended or cut or step + 1 == problem.episode_limit
            episode, step = (episode + 1, 0) if over else (episode, step + 1)
    names = "episode step state action reward next_state terminated propensity"
    return dict(zip(names.split(), map(np.array, zip(*rows, strict=True)), strict=True))
