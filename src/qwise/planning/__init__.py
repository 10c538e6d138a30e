"""Exact solving and exact evaluation of policies, each with a proven error bound."""
