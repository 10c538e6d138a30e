"""The Markov decision process, and the things that are keyed by its labels."""
