"""Helpers that know nothing of models, agents or results."""
