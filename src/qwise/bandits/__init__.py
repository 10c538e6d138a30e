"""Learners for bandits. They lie below the explorers, so that an explorer can `start` one."""
