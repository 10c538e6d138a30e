"""Agents that learn with a network. Only the modules that learn import JAX."""

from qwise.deep.agents import A2C, DQN, PPO, Reinforce

AGENTS = (DQN, Reinforce, A2C, PPO)
