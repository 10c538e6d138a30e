"""The Bellman backup, on which every bound rests."""

from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning.model import EPSILON, Model
from qwise.planning.rows import expectation, prefetch_row
from qwise.planning.threads import in_parts

TIE = 4 * EPSILON  # an action is given up only for one that is better by more than this share


@dataclass(frozen=True, eq=False)
class Backup:
    before: Floats
    after: Floats
    policy: Ints
    low: float  # the least that the policy adds to any value in one step
    high: float  # the most that any action adds
    shift: float  # what further backups are sure to add to every value
    largest: float  # absolute value, once shifted
    rounding: float  # how far `low` and `high` may be off
    switches: int  # states that changed their action

    @property
    def span(self) -> float:
        return self.high - self.low


class Bellman:
    """Makes one backup after another, beginning from values of 0. The newest is `latest`.

    It keeps a ceiling on what lies ahead of each pair, and passes over the pairs that cannot win.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._ahead = model, np.zeros(len(model.row))
        self.latest = self._choose(np.zeros(model.states + 1), model.first_policy(), 0.0, True)

    def backup(self, values: Floats, policy: Ints | None = None) -> Backup:
        """Look one step ahead. A state keeps its action, or `policy`'s, unless it is beaten."""
        model, latest, rise = self.model, self.latest, 0.0
        shared = len(model.rows) < len(model.row)
        if shared:
            self._ahead = model.rows.expect(values).take(model.row)
        else:
            rise = float((values - latest.before)[: model.states + model.can_end].max())
            rise += latest.rounding + model.rounding(abs(rise))
        self.latest = self._choose(
            values, latest.policy if policy is None else policy, rise, shared
        )
        return self.latest

    def _choose(self, values: Floats, policy: Ints, rise: float, exact: bool) -> Backup:
        model, after, policy = self.model, np.zeros(len(values)), policy.astype(np.int32)
        own = model.first_pair, model.row, model.reward, model.floor, *model.rows.arrays
        given = model.discount, values, self._ahead, rise, exact, after, policy
        parts = in_parts(_choose, model.states, model.rows.size, *own, *given)
        lows, highs, leasts, mosts, switches = zip(*parts, strict=True)
        low, high, least, most = min(lows), max(highs), min(leasts), max(mosts)
        if model.can_end:  # the end's value never changes
            low, high = min(low, 0.0), max(high, 0.0)
        sure = min(max(low, 0.0), high)
        shift = sure * model.discount / (1 - model.discount) if model.discount < 1 else 0.0
        largest = max(most + shift, -least - shift)
        rounding = model.rounding(2 * (max(most, -least) + max(high, -low)) + abs(shift))
        return Backup(values, after, policy, low, high, shift, largest, rounding, sum(switches))


@kernel
def _choose(
    begin: int,
    stop: int,
    first_pair: Ints,
    row: Ints,
    reward: Floats,
    floor: Floats,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    discount: float,
    values: Floats,
    ahead: Floats,
    rise: float,
    exact: bool,
    best: Floats,
    policy: Ints,
) -> tuple[float, float, float, float, int]:
    low, high, least, most, switches = np.inf, -np.inf, np.inf, -np.inf, 0
    for state in range(unsigned(begin), unsigned(stop)):
        held, kept = policy[state], floor[state]
        if state + unsigned(8) < stop and not exact:
            soon = max(policy[state + unsigned(8)], 0)
            prefetch_row(first, probability, next_state, row[soon])
        if held >= 0:
            if not exact:
                ahead[held] = expectation(first, probability, next_state, row[held], values)
            kept = reward[held] + discount * ahead[held]
        top, choice = max(kept, floor[state]), -1
        for pair in range(first_pair[state], first_pair[state + unsigned(1)]):
            ceiling = ahead[pair] + (0.0 if pair == unsigned(held) else rise)
            if reward[pair] + discount * ceiling > top:
                if not exact:
                    ceiling = expectation(first, probability, next_state, row[pair], values)
                if reward[pair] + discount * ceiling > top:
                    top, choice = reward[pair] + discount * ceiling, np.int64(pair)  # type: ignore[assignment]
            ahead[pair] = ceiling
        if top - kept > TIE * abs(top):
            policy[state], kept = choice, top
            switches += 1
        best[state] = top
        low, high = min(low, kept - values[state]), max(high, top - values[state])
        least, most = min(least, top), max(most, top)
    return low, high, least, most, switches
