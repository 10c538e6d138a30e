"""Agents that are equally good, but draw different random numbers."""

import qwise as qw


class Salted(qw.QLearning):
    salt: int = 0

    def update(self, table, step):
        for _ in range(self.salt):
            table.random()
        return table.move(step.pair, step.reward + table.discount * table.best(step.next_state))


LAKE = qw.gridworld(["S..", ".H.", "..G"], slip=0.3, discount=0.9)
BRIEFLY = {"steps": 150, "checkpoints": 1, "threads": 1}  # so that runs differ widely
