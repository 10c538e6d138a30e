"""How epsilon, a temperature or a step size changes as a run goes on."""

import math
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.base.parts import Part
from qwise.base.streams import STREAM

# What one run remembers of one schedule.
DIAL = np.dtype([("level", "f8"), ("earned", "f8"), ("earned_before", "f8")])
Dial = Any

# How every family's clock begins. The order is part of the saved format.
CLOCK_FIELDS: list[tuple[str, Any]] = [
    ("steps", "i8"),
    ("episodes", "i8"),
    ("step_share", "f8"),  # of the budget, for schedules that span it
    ("episode_share", "f8"),
    ("agent_stream", STREAM),
    ("world_stream", STREAM),
    ("exploration", DIAL),
    ("step_size", DIAL),
]
Clock = Any  # a record with those fields

TINY = 1e-300  # decay stops here, above the subnormal numbers that slow a processor down


class Schedule(Part):
    """A level that begins at `start`. Wherever a schedule is taken, a number is one that stays."""

    start: float

    def checked(self) -> dict[str, Any]:
        return {"start": checks.number("start", self.start, 0)}

    def extremes(self) -> tuple[float, ...]:
        """Levels between which it always stays."""
        return (self.start,)

    def read(self, dial: Dial, visits: float) -> float:
        """The level now, for a state or pair that has had this many earlier visits."""
        return dial.level  # type: ignore[no-any-return]

    def tick(self, dial: Dial, clock: Clock, episode: bool, earned: float) -> None:
        """Called after each step with its reward, and after each episode with its return."""


class Constant(Schedule):
    """Stays at `start`."""


class Timed(Schedule):
    """A schedule that moves once a step, or with `per="episode"` once an episode."""

    def checked(self) -> dict[str, Any]:
        checks.one_of("per", self.settings()["per"], "step", "episode")
        return super().checked()

    @property
    def per_episode(self) -> bool:
        return bool(self.settings()["per"] == "episode")

    def tick(self, dial: Dial, clock: Clock, episode: bool, earned: float) -> None:
        if episode == self.per_episode:
            self.advance(dial, clock, clock.episodes if episode else clock.steps, earned)

    def advance(self, dial: Dial, clock: Clock, time: int, earned: float) -> None:
        raise NotImplementedError


class Linear(Timed):
    """A straight line from `start` to `end`, over the whole budget or `over` steps or episodes."""

    end: float
    over: int | None = None
    per: str = "step"

    def checked(self) -> dict[str, Any]:
        over = None if self.over is None else checks.count("over", self.over)
        return super().checked() | {"end": checks.number("end", self.end, 0), "over": over}

    def extremes(self) -> tuple[float, ...]:
        return self.start, self.end

    @property
    def pace(self) -> float:
        return 1 / self.over if self.over else 0.0

    def advance(self, dial: Dial, clock: Clock, time: int, earned: float) -> None:
        spent = clock.steps * clock.step_share + clock.episodes * clock.episode_share
        done = min(time * self.pace if self.pace else spent, 1.0)
        dial.level = self.start * (1 - done) + self.end * done


class Exponential(Timed):
    """Multiplied by `rate` each step or episode, down to `floor`."""

    rate: float
    floor: float = 0.0
    per: str = "step"

    def checked(self) -> dict[str, Any]:
        rate = checks.positive("rate", self.rate, 1)
        return super().checked() | {"rate": rate, "floor": _floor(self.floor, self.start)}

    def advance(self, dial: Dial, clock: Clock, time: int, earned: float) -> None:
        dial.level = max(dial.level * self.rate, max(self.floor, TINY))


class Stepwise(Timed):
    """Multiplied by `factor` once `every` so many steps or episodes, down to `floor`."""

    every: int
    factor: float = 0.5
    floor: float = 0.0
    per: str = "step"

    def checked(self) -> dict[str, Any]:
        return super().checked() | {
            "every": checks.count("every", self.every),
            "factor": checks.positive("factor", self.factor, 1),
            "floor": _floor(self.floor, self.start),
        }

    def advance(self, dial: Dial, clock: Clock, time: int, earned: float) -> None:
        if time % self.every == 0:
            dial.level = max(dial.level * self.factor, max(self.floor, TINY))


class Adaptive(Timed):
    """Shrinks while returns improve or hold, and grows when they fall, from `floor` to `start`.

    Each `window` of episodes (or steps) is compared with the one before it.
    """

    shrink: float = 0.9
    grow: float = 1.05
    floor: float = 0.0
    window: int = 10
    per: str = "episode"

    def checked(self) -> dict[str, Any]:
        return super().checked() | {
            "shrink": checks.positive("shrink", self.shrink, 1),
            "grow": checks.number("grow", self.grow, 1),
            "floor": _floor(self.floor, self.start),
            "window": checks.count("window", self.window),
        }

    def advance(self, dial: Dial, clock: Clock, time: int, earned: float) -> None:
        dial.earned += earned
        if time % self.window == 0:
            if time > self.window:
                factor = self.grow if dial.earned < dial.earned_before else self.shrink
                dial.level = min(max(dial.level * factor, max(self.floor, TINY)), self.start)
            dial.earned_before, dial.earned = dial.earned, 0.0


class ByVisits(Schedule):
    """`start * (half / (half + earlier visits)) ** power`, down to `floor`.

    A step size counts visits to the pair, and an explorer counts visits to the state.
    As a step size, `ByVisits(half=1)` gives plain averages.
    """

    start: float = 1.0
    half: float = 100.0
    power: float = 1.0
    floor: float = 0.0

    def checked(self) -> dict[str, Any]:
        return super().checked() | {
            "half": checks.positive("half", self.half),
            "power": checks.positive("power", self.power),
            "floor": _floor(self.floor, self.start),
        }

    def read(self, dial: Dial, visits: float) -> float:
        share = self.half / (self.half + visits)
        if self.power != 1:
            share = math.exp(self.power * math.log(share))
        return max(self.start * share, self.floor)


def _floor(floor: float, start: float) -> float:
    return checks.number("floor", floor, 0, checks.number("start", start, 0))


def checked_level(name: str, given: object, high: float = math.inf) -> float | Schedule:
    """A setting that is a number or a schedule, and stays from 0 to `high`."""
    if isinstance(given, Schedule):
        for level in given.extremes():
            checks.number(name, level, 0, high)
        return given
    if isinstance(given, Part | type):
        raise InputError(f"{name} must be a number or a schedule, such as Linear(1, 0.1).")
    return checks.number(name, given, 0, high)


def check_needs_no_budget(*schedules: Schedule) -> None:
    for schedule in schedules:
        if isinstance(schedule, Linear) and schedule.over is None:
            raise InputError(
                f"{schedule} spans a budget, and a loop of your own has none. "
                "Say how long it lasts, such as over=10_000."
            )


def as_schedule(level: float | Schedule) -> Schedule:
    return level if isinstance(level, Schedule) else Constant(level)
