"""Learners that keep a table: one loop, and a short rule for each method."""

from qwise.tabular.one_step import DoubleQ, ExpectedSarsa, QLearning, Sarsa

AGENTS = (QLearning, DoubleQ, Sarsa, ExpectedSarsa)
