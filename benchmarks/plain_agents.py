"""Each agent as tutorials write it: NumPy tables, and a Gymnasium environment stepped in a loop."""

import heapq
import math
import time
from collections import defaultdict, deque

import numpy as np

STEP_SIZE, DISCOUNT, EPSILON, TRACE_DECAY = 0.1, 0.99, 0.1, 0.7


class QLearning:
    def __init__(self, shape):
        self.q, self.rng, self.promised = np.zeros(shape), np.random.default_rng(0), None

    def greedy(self, row):
        best = np.flatnonzero(row == row.max())
        return int(best[0] if len(best) == 1 else self.rng.choice(best))

    def explore(self, state):
        if self.rng.random() < EPSILON:
            return int(self.rng.integers(self.q.shape[-1]))
        return self.greedy(self.q[state])

    def act(self, state):
        action, self.promised = self.promised, None
        return self.explore(state) if action is None else action

    def next_value(self, after, ended, cut):
        if ended:
            return 0
        action = self.explore(after)
        self.promised = None if cut else action
        return self.q[after][action]

    def update(self, state, action, reward, after, ended, cut):
        target = reward if ended else reward + DISCOUNT * self.q[after].max()
        self.q[state][action] += STEP_SIZE * (target - self.q[state][action])


class Boltzmann(QLearning):
    def chances(self, state):
        weights = np.exp(self.q[state] - self.q[state].max())
        return weights / weights.sum()

    def explore(self, state):
        return int(self.chances(state).cumsum()[:-1].searchsorted(self.rng.random()))


class UCB(QLearning):
    def __init__(self, shape):
        super().__init__(shape)
        self.visits = np.full(shape, 1e-12)

    def explore(self, state):
        visits = self.visits[state]
        action = self.greedy(self.q[state] + np.sqrt(2 * math.log(visits.sum() + 1) / visits))
        visits[action] += 1
        return action


class NStepSarsa(QLearning):
    def __init__(self, shape):
        super().__init__(shape)
        self.waiting = deque()

    def update(self, state, action, reward, after, ended, cut):
        self.waiting.append((state, action, reward))
        ahead = self.next_value(after, ended, cut)
        while len(self.waiting) == 4 or (self.waiting and (ended or cut)):
            target = ahead
            for _, _, paid in reversed(self.waiting):
                target = paid + DISCOUNT * target
            state, action, _ = self.waiting.popleft()
            self.q[state, action] += STEP_SIZE * (target - self.q[state, action])


class SarsaLambda(QLearning):
    def __init__(self, shape):
        super().__init__(shape)
        self.traces = np.zeros(shape)

    def spread(self, state, action, target, keep):
        self.traces[state, action] = 1
        self.q += STEP_SIZE * (target - self.q[state, action]) * self.traces
        self.traces *= DISCOUNT * TRACE_DECAY * keep

    def update(self, state, action, reward, after, ended, cut):
        target = reward + DISCOUNT * self.next_value(after, ended, cut)
        self.spread(state, action, target, not (ended or cut))


class QLambda(SarsaLambda):
    def update(self, state, action, reward, after, ended, cut):
        best = 0 if ended else self.q[after].max()
        keep = self.next_value(after, ended, cut) == best and not (ended or cut)
        self.spread(state, action, reward + DISCOUNT * best, keep)


class MonteCarlo(NStepSarsa):
    def update(self, state, action, reward, after, ended, cut):
        self.waiting.append((state, action, reward))
        if ended or cut:
            total, returns = 0 if ended else self.q[after].max(), {}
            while self.waiting:
                state, action, reward = self.waiting.pop()
                returns[state, action] = total = reward + DISCOUNT * total
            for pair, total in returns.items():
                self.q[pair] += STEP_SIZE * (total - self.q[pair])


class ActorCritic(Boltzmann):
    def __init__(self, shape):
        super().__init__(shape)
        self.critic = np.zeros(shape[0])

    def update(self, state, action, reward, after, ended, cut):
        error = reward + (0 if ended else DISCOUNT * self.critic[after]) - self.critic[state]
        self.critic[state] += STEP_SIZE * error
        self.q[state] -= 0.1 * error * self.chances(state)
        self.q[state, action] += 0.1 * error


class DynaQ(QLearning):
    def __init__(self, shape):
        super().__init__(shape)
        self.seen, self.tried = defaultdict(list), []

    def update(self, state, action, *outcome):
        super().update(state, action, *outcome)
        if (state, action) not in self.seen:
            self.tried.append((state, action))
        self.seen[state, action].append(outcome)
        for _ in range(5):
            pair = self.tried[int(self.rng.random() * len(self.tried))]
            super().update(*pair, *self.seen[pair][int(self.rng.random() * len(self.seen[pair]))])


class PrioritizedSweeping(QLearning):
    planning_steps = 5

    def __init__(self, shape):
        super().__init__(shape)
        self.counts = defaultdict(lambda: defaultdict(int))
        self.visits, self.into = defaultdict(int), defaultdict(set)
        self.values, self.urgency, self.heap = defaultdict(float), defaultdict(float), []

    def targets(self, pair, values):
        outcomes, visits = self.counts[pair].items(), self.visits[pair]
        return [(n / visits, reward + DISCOUNT * values[after]) for (after, reward), n in outcomes]

    def back_up(self, state):
        for action in range(self.q.shape[1]):
            self.q[state, action] = sum(
                p * v for p, v in self.targets((state, action), self.values)
            )
        before, self.values[state] = self.values[state], self.q[state].max()
        return abs(self.values[state] - before), 1e-6 * abs(before)

    def update(self, state, action, reward, after, ended, cut):
        outcome = None if ended else after, reward
        self.counts[state, action][outcome] += 1
        self.visits[state, action] += 1
        self.into[outcome[0]].add(((state, action), outcome))
        for left in range(self.planning_steps, -1, -1):
            change, least = self.back_up(state)
            for pair, outcome in self.into[state] if change else ():
                self.urgency[pair[0]] += change * self.counts[pair][outcome] / self.visits[pair]
                if self.urgency[pair[0]] > least:
                    heapq.heappush(self.heap, (-self.urgency[pair[0]], pair[0]))
            while self.heap and -self.heap[0][0] != self.urgency[self.heap[0][1]]:
                heapq.heappop(self.heap)
            if not (left and self.heap):
                break
            state = heapq.heappop(self.heap)[1]
            self.urgency[state] = 0


class ModelBased(PrioritizedSweeping):
    """With the ceiling and the doubt held fixed, which only spares it work."""

    planning_steps, ceiling, doubt = 10, 5.0, 0.3

    def __init__(self, shape):
        super().__init__(shape)
        self.hopes = np.full(shape, self.ceiling)
        self.hoped_values = defaultdict(lambda: self.ceiling, {None: 0})

    def explore(self, state):
        return self.greedy(self.hopes[state])

    def back_up(self, state):
        change = super().back_up(state)[0]
        for action in range(self.q.shape[1]):
            if visits := self.visits[pair := (state, action)]:
                mean = self.q[pair]
                variance = sum(p * (v - mean) ** 2 for p, v in self.targets(pair, self.values))
                hope = sum(p * v for p, v in self.targets(pair, self.hoped_values))
                hope += math.sqrt(variance / visits)
                self.hopes[pair] = hope + (self.ceiling - hope) * self.doubt / (visits + self.doubt)
        before, self.hoped_values[state] = self.hoped_values[state], self.hopes[state].max()
        return change + abs(self.hoped_values[state] - before), 1e-5


def rate(agent, env, steps):
    """Steps a second of anything with `act` and `update`."""
    state, _ = env.reset(seed=0)
    began = time.perf_counter()
    for _ in range(steps):
        action = agent.act(state)
        after, reward, ended, cut, _ = env.step(action)
        agent.update(state, action, reward, after, ended, cut)
        state = env.reset()[0] if ended or cut else after
    return steps / (time.perf_counter() - began)
