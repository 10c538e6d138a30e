"""Four ways to explore RiverSwim, beside the agent that plans. The prize is far upstream."""

import qwise as qw

agents = {
    "epsilon-greedy": qw.QLearning(0.1, qw.EpsilonGreedy(0.1)),
    "Boltzmann": qw.QLearning(0.1, qw.Boltzmann(100)),
    "UCB": qw.QLearning(0.1, qw.UCB(3000)),
    "optimistic start": qw.QLearning(0.1, qw.EpsilonGreedy(0), initial_value=20_000),
    "model-based": qw.ModelBased(),
}
study = qw.compare("river-swim", agents, steps=20_000, runs=50)
print(study)
qw.plot.save(qw.plot.gap(study), "river_swim.png")
