"""The Bellman backup, on which every bound rests."""

from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning.model import EPSILON, Model
from qwise.planning.rows import expectation, prefetch_row
from qwise.planning.threads import in_parts

TIE = 4 * EPSILON  # an action is given up only for one that is better by more than this share
BLOCK = 256  # states whose rows stay in the cache from one loop to the next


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
        self.model, self._ahead, self.has_begun = model, np.zeros(len(model.row)), False
        self.latest = self._choose(np.zeros(model.states + 1), model.first_policy())

    def backup(self, values: Floats, policy: Ints | None = None) -> Backup:
        """Look one step ahead. A state keeps its action, or `policy`'s, unless it is beaten."""
        model, latest = self.model, self.latest
        policy = latest.policy if policy is None else policy.astype(np.int32)
        if len(model.rows) < len(model.row):  # shared rows are cheaper to sum once each
            self._ahead = model.rows.expect(values).take(model.row)
        else:
            rise = float((values - latest.before)[: model.states + model.can_end].max())
            rise += latest.rounding + model.rounding(abs(rise))
            own = model.first_pair, model.row, model.reward, *model.rows.arrays, model.discount
            given = policy, values, rise, self._ahead, np.empty(len(model.row), np.uint32)
            in_parts(_look_ahead, model.states, model.rows.size, *own, *given)
        self.latest, self.has_begun = self._choose(values, policy), True
        return self.latest

    def _choose(self, values: Floats, policy: Ints) -> Backup:
        model, after, policy = self.model, np.zeros(len(values)), policy.astype(np.int32)
        own = model.first_pair, model.reward, model.floor, model.discount, self._ahead
        parts = in_parts(_choose, model.states, len(model.row), *own, values, after, policy)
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
def _look_ahead(
    begin: int,
    stop: int,
    first_pair: Ints,
    row: Ints,
    reward: Floats,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    discount: float,
    policy: Ints,
    values: Floats,
    rise: float,
    ahead: Floats,
    scratch: Ints,
) -> None:
    """Make `ahead` exact for the policy and its rivals, and raise it by `rise` for other pairs.

    Rivals are listed first and summed afterwards, because a branch among the sums stalls them.
    """
    rivals = scratch[first_pair[begin] :]
    for block in range(begin, stop, BLOCK):
        count = 0
        for state in range(block, min(block + BLOCK, stop)):
            soon = max(policy[min(state + 8, stop - 1)], 0)
            prefetch_row(first, probability, next_state, row[soon])
            held, exact, to_beat = policy[state], 0.0, 0.0
            if held >= 0:
                exact = expectation(first, probability, next_state, row[held], values)
                to_beat = reward[held] + discount * exact
            for pair in range(unsigned(first_pair[state]), unsigned(first_pair[state + 1])):
                own = pair == unsigned(held)
                ahead[pair] = ceiling = exact if own else ahead[pair] + rise
                rivals[unsigned(count)] = pair
                count += reward[pair] + discount * ceiling > to_beat
        for place in range(count):
            prefetch_row(first, probability, next_state, row[rivals[min(place + 8, count - 1)]])
            rival = rivals[place]
            ahead[rival] = expectation(first, probability, next_state, row[rival], values)


@kernel
def _choose(
    begin: int,
    stop: int,
    first_pair: Ints,
    reward: Floats,
    floor: Floats,
    discount: float,
    ahead: Floats,
    values: Floats,
    best: Floats,
    policy: Ints,
) -> tuple[float, float, float, float, int]:
    low, high, least, most, switches = np.inf, -np.inf, np.inf, -np.inf, 0
    for state in range(unsigned(begin), unsigned(stop)):
        top, choice = floor[state], -1
        for pair in range(first_pair[state], first_pair[state + unsigned(1)]):
            q = reward[pair] + discount * ahead[pair]
            choice = int(np.int64(pair)) if q > top else choice
            top = q if q > top else top
        held = policy[state]
        kept = floor[state] if held < 0 else reward[held] + discount * ahead[held]
        if top - kept > TIE * abs(top):
            policy[state], kept = choice, top
            switches += 1
        best[state] = top
        low, high = min(low, kept - values[state]), max(high, top - values[state])
        least, most = min(least, top), max(most, top)
    return low, high, least, most, switches
