"""Planning pays on the Dyna maze (Sutton and Barto, figure 8.2)."""

import qwise as qw

agents = {
    f"{n} planning steps": qw.DynaQ(0.1, qw.EpsilonGreedy(0.1), planning_steps=n)
    for n in (0, 5, 50)
}
study = qw.compare(qw.load("dyna-maze", time_limit=100_000), agents, episodes=50, runs=30)
print(study)
qw.plot.save(qw.plot.steps(study), "dyna.png")
