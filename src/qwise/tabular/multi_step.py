"""Rules that pass a reward back over several steps. Sections are those of Sutton and Barto (2018).

Each forgets the last episode when a new one begins, however that one stopped. An episode that is
cut short is completed with the estimate of where it stood.
"""

from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.compiled import unsigned
from qwise.schedules import ByVisits, Schedule
from qwise.tabular.agent import Rule
from qwise.tabular.table import Layout, Memory, Step, Table

FAINTEST_TRACE = 1e-4


class NStepSarsa(Rule):
    """SARSA that waits for `n` rewards before it looks ahead.

    target = reward[0] + ... + discount**(n-1) * reward[n-1] + discount**n * q[state[n], action[n]].
    Section 7.2.
    """

    name = "n-step-sarsa"
    n: int = 4

    def checked(self) -> dict[str, Any]:
        return super().checked() | {"n": checks.count("n", self.n, high=100_000)}

    def memory(self, layout: Layout) -> Memory:
        return {"pairs": np.zeros(self.n, np.int64), "rewards": np.zeros(self.n)}  # newest first

    def update(self, table: Table, step: Step) -> float:
        pairs, rewards = table.memory.pairs, table.memory.rewards
        waiting = min(table.clock.age + 1, self.n)
        for back in range(waiting - 1, 0, -1):
            pairs[back], rewards[back] = pairs[back - 1], rewards[back - 1]
        pairs[0], rewards[0] = step.pair, step.reward
        target = table.next_value(step)
        error: float = step.reward + table.discount * target - table.q[step.pair]
        for back in range(waiting):
            target = rewards[back] + table.discount * target
            if step.last or back == self.n - 1:
                table.move(pairs[back], target)
        return error


class Tracing(Rule):
    """Each error also moves the recent pairs, by traces that fade by discount * trace_decay.

    A pair that is visited again has its trace set to 1 or, with `accumulate`, raised by 1.
    """

    trace_decay: float = 0.7
    accumulate: bool = False
    usual_steps = 500_000

    def checked(self) -> dict[str, Any]:
        trace_decay = checks.number("trace_decay", self.trace_decay, 0, 1)
        return super().checked() | {"trace_decay": trace_decay}

    def memory(self, layout: Layout) -> Memory:
        pairs, count = np.zeros(layout.pairs, np.uint32), np.zeros(1, np.int64)
        return {"pairs": pairs, "traces": np.zeros(layout.pairs), "live": count}

    def spread(self, table: Table, step: Step, error: float, fade: float) -> float:
        """Share an error among the live traces, packed at the front of `pairs` and `traces`."""
        pairs, traces = table.memory.pairs, table.memory.traces
        own, kept = 1.0, 0
        for live in range(table.memory.live[0] if table.clock.age else 0):
            pair, trace = pairs[unsigned(live)], traces[unsigned(live)]
            if pair == step.pair:
                own += trace * self.accumulate
            else:
                table.q[pair] += table.step_size(pair) * error * trace
                pairs[unsigned(kept)], traces[unsigned(kept)] = pair, trace * fade
                kept += trace * fade > FAINTEST_TRACE
        table.q[unsigned(step.pair)] += table.step_size(step.pair) * error * own
        pairs[unsigned(kept)], traces[unsigned(kept)] = step.pair, own * fade
        table.memory.live[0] = kept + (own * fade > FAINTEST_TRACE)
        return error


class SarsaLambda(Tracing):
    """SARSA with eligibility traces.

    error = reward + discount * q[next_state, next_action] - q[pair]. Section 12.7.
    """

    name = "sarsa-lambda"

    def update(self, table: Table, step: Step) -> float:
        target = step.reward + table.discount * table.next_value(step)
        error = target - table.q[unsigned(step.pair)]
        return self.spread(table, step, error, table.discount * self.trace_decay)


class TD(SarsaLambda):
    """TD(lambda), to learn the values of a given policy.

    Under a policy each state has one action, and SARSA(lambda) is then TD(lambda). Section 12.2.
    """

    name = "td"
    step_size: float | Schedule = ByVisits(half=10)


class QLambda(Tracing):
    """Q-learning with eligibility traces, which an exploring action cuts.

    error = reward + discount * max_a q[next_state, a] - q[pair]. Watkins (1989); section 12.10.
    """

    name = "q-lambda"

    def update(self, table: Table, step: Step) -> float:
        best = table.best(step.next_state)
        error = step.reward + table.discount * best - table.q[unsigned(step.pair)]
        stays_greedy = table.next_value(step) == best
        return self.spread(table, step, error, table.discount * self.trace_decay * stays_greedy)


# From one first visit to the next: the discounted reward, and the discount that has built up.
LEG = np.dtype([("pair", "i8"), ("reward", "f8"), ("discount", "f8")])


class MonteCarlo(Rule):
    """Learns from whole episodes: a pair moves towards the return after its first visit.

    Section 5.4. It keeps a leg for each first visit, so an episode may be of any length.
    """

    name = "monte-carlo"
    step_size: float | Schedule = ByVisits(half=5)

    def memory(self, layout: Layout) -> Memory:
        return {
            "legs": np.zeros(layout.pairs, LEG),
            "begun": np.zeros(1, np.int64),
            "last_met": np.full(layout.pairs, -1),  # the step at which that episode began
            "returns_seen": np.zeros(layout.pairs),
        }

    def update(self, table: Table, step: Step) -> float:
        memory, episode = table.memory, table.clock.steps - table.clock.age
        begun = memory.begun[0] if table.clock.age else 0
        if memory.last_met[step.pair] != episode:
            memory.last_met[step.pair], leg = episode, memory.legs[begun]
            leg.pair, leg.reward, leg.discount = step.pair, 0.0, 1.0
            begun += 1
        memory.begun[0], leg = begun, memory.legs[begun - 1]
        leg.reward += leg.discount * step.reward
        leg.discount *= table.discount
        target = table.expected(step.next_state)
        error: float = step.reward + table.discount * target - table.q[step.pair]
        for back in range(begun - 1 if step.last else -1, -1, -1):
            leg = memory.legs[back]
            target = leg.reward + leg.discount * target
            size = table.step_sizes.read(table.clock.step_size, memory.returns_seen[leg.pair])
            table.q[leg.pair] += size * (target - table.q[leg.pair])
            memory.returns_seen[leg.pair] += 1
        return error
