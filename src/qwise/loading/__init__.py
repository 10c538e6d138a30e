"""From names, paths and AGENT strings to objects."""
