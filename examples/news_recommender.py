"""A news recommender that learns, logs, restarts and goes on.

It keeps news.qwise and news-log.csv in the current folder. Run it again, and it carries on.
"""

import csv
import random
from pathlib import Path

import qwise as qw

SAVED, LOG = Path("news.qwise"), Path("news-log.csv")
READERS = ["commuter", "fan", "student"]

# The world, which the learner never sees: the chance that each kind of reader clicks.
APPEAL = {
    "rail strike": {"commuter": 0.30, "fan": 0.05, "student": 0.10},
    "cup final": {"commuter": 0.10, "fan": 0.45, "student": 0.10},
    "tuition fees": {"commuter": 0.05, "fan": 0.05, "student": 0.35},
    "heat wave": {"commuter": 0.40, "fan": 0.15, "student": 0.15},
}


def start_up():
    if SAVED.exists():
        return qw.open(SAVED)
    # alpha is about the deviation of a click.
    return qw.LinearThompson(alpha=0.4).start(["rail strike", "cup final", "tuition fees"])


def serve(learner, visits, world):
    """Clicks come late: they are learned from and logged a hundred visits at a time."""
    clicked = 0
    with LOG.open("a", newline="") as file:
        log = csv.writer(file)
        if file.tell() == 0:
            log.writerow(["context", "action", "propensity", "reward"])
        for _ in range(visits // 100):
            readers = world.choices(READERS, k=100)
            shown = [(r, learner.choose([r == kind for kind in READERS])) for r in readers]
            world.shuffle(shown)
            clicks = [int(world.random() < APPEAL[choice.arm][r]) for r, choice in shown]
            learner.update_many([choice for _, choice in shown], clicks)
            for (reader, choice), click in zip(shown, clicks, strict=True):
                log.writerow([reader, choice.arm, choice.probability, click])
            clicked += sum(clicks)
    learner.save(SAVED)
    print(f"{clicked / visits:.1%} clicked; {learner}")


if __name__ == "__main__":
    world = random.Random(0)
    serve(start_up(), 2000, world)

    learner = start_up()  # as after a restart
    if "heat wave" not in learner.arms:
        learner.add("heat wave")
        learner.drop("rail strike")
    serve(learner, 4000, world)

    for reader in READERS:
        chances = learner.probabilities([reader == kind for kind in READERS])
        print(f"A {reader} is most often shown {max(chances, key=chances.get)}.")
