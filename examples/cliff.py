"""SARSA against Q-learning on the cliff (Sutton and Barto, example 6.6).

Q-learning finds the best path, along the edge, and falls off it while exploring. SARSA keeps away.
"""

import qwise as qw

settings = {"step_size": 0.5, "explore": qw.EpsilonGreedy(0.1)}
agents = {"SARSA": qw.Sarsa(**settings), "Q-learning": qw.QLearning(**settings)}
study = qw.compare("cliff", agents, episodes=500)
print(study)

figure = qw.plot.returns(study)
figure.axes[0].set_ylim(-100, -10)
qw.plot.save(figure, "cliff.png")
