"""Running a method until its answer is proved good enough, or can get no better."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.errors import SolveError
from qwise.base.summary import counted, figure
from qwise.planning import methods
from qwise.planning.bellman import Backup
from qwise.planning.model import Model
from qwise.planning.verification import step_cost, verified_bound

DEFAULT_TOLERANCE = 1e-10
BLUR = 1000  # by default, values count as at most this many times the typical one
PATIENCE = 50  # sweeps at the level of rounding that bring no progress
METHODS: dict[str, methods.Method] = {
    "automatic": methods.automatic,
    "value-iteration": methods.value_iteration,
    "policy-iteration": methods.policy_iteration,
}


@dataclass(frozen=True)
class Sweep:
    """One look at every action of every state."""

    number: int
    largest_change: float
    actions_changed: int
    error_bound: float  # infinite until one can be proved


@dataclass(frozen=True)
class Settings:
    tolerance: float | None = None
    method: str = "automatic"
    max_sweeps: int | None = None
    watch: Callable[[Sweep, float], None] = lambda sweep, share_done: None

    def report(self, number: int, step: Backup, bound: float, share_done: float) -> None:
        self.watch(Sweep(number, max(step.high, -step.low), step.switches, bound), share_done)

    def allow_more_than(self, sweeps: int, bound: float) -> None:
        if sweeps != self.max_sweeps:
            return
        after = f"after {counted(sweeps, 'sweep')}"
        if bound == math.inf:
            raise SolveError(f"The error has no bound yet {after}. Raise max_sweeps.")
        raise SolveError(
            f"The error may still be {figure(bound, 2)} {after}. "
            "Raise max_sweeps, or the tolerance."
        )


@dataclass(frozen=True, eq=False)
class Answer:
    values: Floats
    policy: Ints
    error_bound: float  # infinite if none could be proved
    gain: float | None = None


class _Proof:
    """What is wanted of a discounted answer, and what a backup proves (MacQueen, 1966)."""

    def __init__(self, model: Model, tolerance: float | None) -> None:
        self.model, self.given, self.tolerance = model, tolerance, tolerance or DEFAULT_TOLERANCE

    def steps(self, largest: float) -> float:
        """How many times over a residual counts."""
        return 1 / (1 - self.model.discount)

    def aim(self, largest: float) -> float:
        return self.tolerance * largest / self.steps(largest)

    def target(self, step: Backup) -> float:
        if self.given is None and step.largest > 0:
            stride = self.model.states // 1000 + 1
            sample = step.after[:-1:stride][~self.model.terminal[::stride]] + step.shift
            typical = np.sort(abs(sample))[(len(sample) - 1) // 2] if len(sample) else step.largest
            self.tolerance = DEFAULT_TOLERANCE * min(1, BLUR * float(typical) / step.largest)
        return self.tolerance * step.largest

    def bound(self, step: Backup, target: float, last: bool) -> float:
        return (step.span + 2 * step.rounding) * self.steps(step.largest)

    def values(self, step: Backup) -> Floats:
        return np.append(step.after[:-1] + step.shift, 0)


class _TotalProof(_Proof):
    def __init__(self, model: Model, tolerance: float | None) -> None:
        super().__init__(model, tolerance)
        self.cost, self.prize = step_cost(model)
        self.guess = 100.0  # at the length of an episode, where steps may be free

    def steps(self, largest: float) -> float:
        return (self.prize + largest) / self.cost if self.cost else self.guess

    def bound(self, step: Backup, target: float, last: bool) -> float:
        span, bound = step.span + 2 * step.rounding, math.inf
        if span < self.cost:
            bound = span * (self.prize + step.largest) / (self.cost - span)
        if bound > target and (last or (not self.cost and span * self.guess <= target)):
            bound = min(bound, verified_bound(self.model, step, target))
            seen = bound / span if span > 0 and bound < math.inf else 5 * self.guess
            self.guess = 2 * max(self.guess, seen)
        return bound

    def values(self, step: Backup) -> Floats:
        return step.before


@dataclass
class _Rounding:
    """Tells when values can get no better, though one huge value's rounding may hide the rest."""

    model: Model
    polish: bool
    least_blur: float = math.inf
    idle: int = 0

    def is_all_that_remains(self, step: Backup, aim: float) -> bool:
        if step.span > 2 * step.rounding:
            return False
        change = step.after[:-1] - step.before[:-1] - min(max(step.low, 0), step.high)
        noise = self.model.rounding(2 * (abs(step.after[:-1]) + abs(step.shift)))
        blur = float((abs(change) - noise).max(initial=0))
        self.idle = 0 if blur < self.least_blur else self.idle + 1
        self.least_blur = min(self.least_blur, blur)
        return blur <= (0 if self.polish and step.switches else aim) or self.idle > PATIENCE


def iterate(model: Model, settings: Settings) -> Answer:
    """Solve a discounted model, or one in which every endless policy loses without limit."""
    proof = (_Proof if model.discount < 1 else _TotalProof)(model, settings.tolerance)
    # A small model is polished until no action changes, so that tiny values also steer right.
    polish = settings.tolerance is None and model.states <= methods.MANY_STATES
    polish &= settings.method != "value-iteration"
    rounding, first_span = _Rounding(model, polish), 0.0
    for number, step in enumerate(METHODS[settings.method](model, proof.aim), start=1):
        target, first_span = proof.target(step), first_span or step.span
        aim = proof.aim(step.largest)
        rounded = rounding.is_all_that_remains(step, aim)
        bound = proof.bound(step, target, last=rounded)
        settings.report(number, step, bound, share_done(first_span, step.span, aim))
        met = bound <= target and not (polish and step.switches and number != settings.max_sweeps)
        if met or rounded:
            return Answer(proof.values(step), step.policy, bound)
        settings.allow_more_than(number, bound)
    bound = proof.bound(step, target, last=True)
    good = bound <= target or step.span <= 8 * step.rounding
    return Answer(proof.values(step), step.policy, bound if good else math.inf)


def share_done(first: float, now: float, wanted: float) -> float:
    """How far a residual has come, on a scale of digits."""
    wanted = max(wanted, first * 1e-16)
    if not 0 < wanted < now < first:
        return float(now <= wanted)
    return math.log(first / now) / math.log(first / wanted)
