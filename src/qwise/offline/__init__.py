"""Policies and their worth from logs, with no simulator and no transition table."""
