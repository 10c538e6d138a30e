"""TD(lambda) on the 19-state random walk (after Sutton and Barto, figure 12.6).

Over the first ten episodes, a trace between one step and the whole episode does best.
"""

import numpy as np
from matplotlib.figure import Figure

import qwise as qw

walk, step_sizes = qw.load("random-walk-19"), np.linspace(0.05, 1, 12)
figure = Figure(layout="constrained")
axes = figure.add_subplot(xlabel="step size", ylabel="error over ten episodes", ylim=(0.2, 0.55))
for trace_decay in 0, 0.4, 0.8, 0.95, 1:
    agents = (qw.TD(size, trace_decay=trace_decay) for size in step_sizes)
    errors = [qw.train(walk, agent, episodes=10).error_history.mean() for agent in agents]
    axes.plot(step_sizes, errors, label=f"lambda {trace_decay}")
    print(f"lambda {trace_decay}: least error {min(errors):.3f}")
axes.legend()
qw.plot.save(figure, "random_walk.png")
