"""A rule of your own. Try it with: qwise train cliff --agent examples/own_rule.py:Cautious"""

import qwise as qw


class Cautious(qw.Rule):
    """Looks ahead to a blend of the best next action and what it would really do."""

    caution: float = 0.5

    def update(self, table: qw.Table, step: qw.Step) -> float:
        best, likely = table.best(step.next_state), table.expected(step.next_state)
        ahead = best + self.caution * (likely - best)
        return table.move(step.pair, step.reward + table.discount * ahead)


if __name__ == "__main__":
    print(qw.compare("cliff", [qw.QLearning(), Cautious()], steps=100_000))
