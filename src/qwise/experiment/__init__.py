"""Training many runs: cutting them into tasks, grading, saving and summing up."""
