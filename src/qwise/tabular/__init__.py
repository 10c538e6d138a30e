"""Learners that keep a table: one loop, and a short rule for each method."""
