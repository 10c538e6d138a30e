"""Estimates from a log in which each row stands alone (Dudik, Langford and Li, 2011)."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.arrays import Floats, Ints
from qwise.base.errors import InputError
from qwise.base.statistics import CONFIDENCE, Interval
from qwise.base.summary import figure, first_few
from qwise.model.from_table import shared_labels
from qwise.model.labels import Labels
from qwise.offline.columns import checked_rewards, splitter
from qwise.offline.estimates import (
    ROUGHLY,
    BanditEstimates,
    collapsed,
    doubts,
    skewed_interval,
    unbalanced,
)
from qwise.offline.target import Target, target_of
from qwise.offline.worth import NO_ANSWER
from qwise.tables.table import Table

FOLDS = 5
PRIOR_ROWS = 10  # with which a mean is drawn towards the wider one
MOST_UNSEEN = 0.05  # of the policy's choices, before a reward model has too little to go by


def estimate_bandit(
    table: Table, policy: Any, reward_model: Any, max_weight: float, seed: int
) -> BanditEstimates:
    source = table.cells.source
    if "propensity" not in table.numbers:
        raise InputError(
            f"{source} has no column for propensity, the chance with which each action was taken. "
            "Add it, or name yours with columns, as in 'propensity=My heading'. If the rows are "
            "steps of episodes, give a discount."
        )
    reward, _ = checked_rewards(table, may_close=False)
    actions, action = _labelled(table, "action")
    rows, contexts, context = len(action), None, np.zeros_like(action)
    for name in sorted({"context", "state"} & table.labels.keys())[:1]:
        contexts, context = _labelled(table, name)
    target = _target(policy, contexts, actions)

    pairs = _Pairs(context, action, len(actions))
    chance = target.of(pairs.context, pairs.action)
    ratio = chance[pairs.of_row] / table.numbers["propensity"]
    weight = np.minimum(ratio, max_weight)
    if not weight.any():
        raise InputError(
            f"The policy never does what {source} did, so the log says nothing of it. The log's "
            f"actions are {actions!r}."
        )
    if reward_model is None:
        fitted, expected = _cross_fitted(pairs, reward, target, chance, seed)
    else:
        fitted, expected = _predicted(reward_model, contexts, actions, pairs, target)

    mean_weight, effective = float(weight.mean()), float(weight.sum() ** 2 / (weight @ weight))
    snips, correction = (float(weight @ x / weight.sum()) for x in (reward, reward - fitted))
    terms = {
        "ips": weight * reward,
        "snips": snips + weight * (reward - snips) / mean_weight,
        "dr": expected + weight * (reward - fitted),
        "sndr": expected + correction + weight * (reward - fitted - correction) / mean_weight,
    }
    found = {name: _mean(each, effective) for name, each in terms.items()}
    guessed = _guessed(pairs, chance, weight) * float(reward.std())
    found |= {name: _widened(found[name], guessed) for name in ("dr", "sndr")}
    warnings, behaviour = doubts(ratio, effective, rows, "row", target), _mean(reward, rows)
    if collapsed(effective, rows):
        found = dict.fromkeys(found, NO_ANSWER)
    if unbalanced(ratio):
        # IPS still counts what the log does cover, but no interval round it would hold the truth.
        found |= {"ips": NO_ANSWER._replace(value=found["ips"].value)}
        found |= dict.fromkeys(("snips", "sndr"), NO_ANSWER)
        if (unseen := _unseen(pairs, chance).sum() / rows) > MOST_UNSEEN:
            found["dr"] = NO_ANSWER
            warnings.append(
                f"In {figure(100 * unseen, 3)}% of rows the policy would do what the log never did "
                "in that context, so the reward model has no answer. Log those actions too."
            )
    if (lost := 1 - weight.sum() / ratio.sum()) > ROUGHLY:
        warnings.append(
            f"max_weight cuts off {figure(100 * lost, 3)}% of the weight. The intervals of IPS and "
            "SNIPS leave out the bias of that, so go by doubly robust."
        )
    if not reward[weight > 0].any():
        found = {name: NO_ANSWER._replace(value=each.value) for name, each in found.items()}
        warnings.append("Every row that the policy agrees with pays 0, so there is no interval.")
    return BanditEstimates(
        source=source,
        rows=rows,
        behaviour=behaviour if reward.any() else behaviour._replace(low=math.nan, high=math.nan),
        effective_sample_size=effective,
        warnings=warnings,
        **found,
        direct=float(expected.mean()),
        mean_weight=mean_weight,
        max_weight=float(weight.max()),
    )


def _mean(terms: Floats, effective: float) -> Interval:
    mean = float(terms.mean())
    return skewed_interval(mean, (terms - mean) / len(terms), effective)


def _guessed(pairs: "_Pairs", chance: Floats, weight: Floats) -> float:
    """The reward model's error where no weights correct it, in deviations of a reward.

    That is where the policy takes an action far more often than the log's weights make up for.
    """
    rows = np.bincount(pairs.of_row)
    visits = np.bincount(pairs.context, rows)
    lacking = np.maximum(visits[pairs.context] * chance - np.bincount(pairs.of_row, weight), 0)
    unseen = _unseen(pairs, chance)
    return math.sqrt(lacking**2 @ (1 / rows) + unseen @ unseen) / len(weight)


def _unseen(pairs: "_Pairs", chance: Floats) -> Floats:
    """By context, in how many rows the policy would take an action that the log lacks there."""
    visits = np.bincount(pairs.context, np.bincount(pairs.of_row))
    return np.multiply(visits, 1 - np.bincount(pairs.context, chance))


def _widened(found: Interval, error: float) -> Interval:
    value, low, high = found
    reach = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * error
    return Interval(
        value, value - math.hypot(value - low, reach), value + math.hypot(high - value, reach)
    )


def _labelled(table: Table, field: str) -> tuple[Labels, Ints]:
    names, (codes,) = shared_labels(table.labels[field])
    return Labels(field, names.to_list()), codes


def _target(policy: Any, contexts: Labels | None, actions: Labels) -> Target:
    if isinstance(policy, str) and policy == "uniform":
        return Target.uniform(len(contexts) if contexts else 1, len(actions))
    target = target_of(policy, contexts, actions)
    if len(silent := np.flatnonzero(target.row < 0)):
        listed = first_few((repr(contexts[c]) for c in silent), len(silent)) if contexts else "it"
        raise InputError(f"The policy has no action for the log's context {listed}. Give it one.")
    return target


class _Pairs:
    """The (context, action) pairs that a log has."""

    def __init__(self, context: Ints, action: Ints, actions: int) -> None:
        cell = context.astype(np.int64) * actions + action
        if cell.max() < 4 * len(cell):
            seen = np.bincount(cell) > 0
            cells, self.of_row = np.flatnonzero(seen), (np.cumsum(seen) - 1)[cell]
        else:
            cells, self.of_row = np.unique(cell, return_inverse=True)
        self.context, self.action = np.divmod(cells, actions)


def _cross_fitted(
    pairs: _Pairs, reward: Floats, target: Target, chance: Floats, seed: int
) -> tuple[Floats, Floats]:
    """By row, the reward expected of its action and of the policy, judged by the other folds.

    The model is each pair's mean, drawn towards its action's, which is drawn towards the log's.
    """
    size = len(chance)
    place = splitter(seed).integers(FOLDS, size=len(reward)) * size + pairs.of_row
    own = np.stack([np.bincount(place, w, FOLDS * size) for w in (None, reward)]).reshape(
        2, -1, size
    )
    others = own.sum(axis=1, keepdims=True) - own
    fitted, expected = np.empty((2, FOLDS, size))
    for fold, (rows, paid) in enumerate(zip(*others, strict=True)):
        overall = paid.sum() / max(rows.sum(), 1)
        action_rows, action_paid = (np.bincount(pairs.action, x) for x in (rows, paid))
        by_action = (action_paid + PRIOR_ROWS * overall) / (action_rows + PRIOR_ROWS)
        prior = by_action[pairs.action]
        fitted[fold] = (paid + PRIOR_ROWS * prior) / (rows + PRIOR_ROWS)
        by_context = overall + target.expect(by_action - overall)
        by_context += np.bincount(pairs.context, chance * (fitted[fold] - prior))
        expected[fold] = by_context[pairs.context]
    return fitted.take(place), expected.take(place)


def _predicted(
    model: Any, contexts: Labels | None, actions: Labels, pairs: _Pairs, target: Target
) -> tuple[Floats, Floats]:
    """The same from the user's own model: a mapping by action, or a function of both labels."""
    if not (isinstance(model, Mapping) or callable(model)):
        raise InputError("reward_model must map actions to rewards, or be a function of both.")
    by_text = {str(a): r for a, r in model.items()} if isinstance(model, Mapping) else None

    def predict(context: object, action: object) -> float:
        found = model(context, action) if by_text is None else by_text.get(str(action))
        return checks.number(f"The reward_model's reward for action {action!r}", found)

    table = np.array([[predict(c, a) for a in actions] for c in contexts or [None]])
    typical = table.mean(axis=1, keepdims=True)  # stands in for actions that the log never has
    by_context = typical[:, 0] + (target.chances[target.row] * (table - typical)).sum(axis=1)
    return table[pairs.context, pairs.action][pairs.of_row], by_context[pairs.context][pairs.of_row]
