"""Aggregation multigrid, for policies under which states mix slowly (Notay, 2010).

Sweeps remove the error between neighbours. What remains is smooth, so it is solved for on groups
of about four states, and on groups of those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qwise.base.arrays import Floats, Ints, owners
from qwise.base.compiled import kernel, unsigned
from qwise.planning.rows import Rows, expectation

COARSEST = 100  # states, which are solved directly
RESTART = 8  # directions that are kept, each costing two vectors
STRONG = 0.25  # a move is strong if it has this share of the state's likeliest one


def solve(level: "Level", residual: Floats, accuracy: float) -> Floats | None:
    """The `x` that shrinks `residual`, in place, to `accuracy`. None if progress is too slow."""
    coarsest = level
    while len(coarsest.leak) > COARSEST:  # built now, and not while the directions are held
        coarsest = coarsest.coarser[1]
    x = np.zeros(len(residual))
    worst, failures = abs(residual).max(), 0
    with np.errstate(all="ignore"):
        while failures < 3:
            x += level.reduce(residual, RESTART, accuracy)
            left = abs(residual).max()
            if left <= accuracy:
                return x
            worst, failures = (left, 0) if left < worst / 2 else (worst, failures + 1)
    return None


@dataclass(frozen=True, eq=False)
class Level:
    """The equations `diagonal * x - moves @ x = paid`, where `diagonal` is moves plus leak."""

    moves: Rows
    leak: Floats
    diagonal: Floats

    @classmethod
    def of(cls, rows: Rows, discount: float, order: Ints) -> "Level":
        """A chain's equations in `order`, which should list a state after those it moves to."""
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        leak = np.where(rows.lengths == 0, 1, 1 - discount)
        return cls.grouped(rows, discount, leak, rank, len(rank))

    @classmethod
    def grouped(cls, rows: Rows, scale: float, leak: Floats, group: Ints, count: int) -> "Level":
        """Add up the equations and the unknowns of each group. Group `count` is left out."""
        group = np.append(group, np.int32(count))
        first, (new_leak, diagonal) = np.zeros(count + 1, np.uint32), np.zeros((2, count))
        chance, target = np.empty(rows.size), np.empty(rows.size, np.uint32)
        next_member, first_member, place = np.full((3, len(group)), -1, np.int32)
        scratch = next_member, first_member, place
        _add_up(
            *rows.arrays, scale, leak, group, *scratch, first, chance, target, new_leak, diagonal
        )
        moves = Rows.of(first, chance[: first[-1]].copy(), target[: first[-1]])
        return cls(moves, new_leak, diagonal)

    def _paired(self) -> tuple[Ints, "Level"]:
        group = np.full(len(self.leak), -1, np.int32)
        count = _pair_up(*self.moves.arrays, self.leak, self.diagonal, group)
        group = np.where(group < 0, count, count - 1 - group)
        return group, Level.grouped(self.moves, 1.0, self.leak, group, count)

    @cached_property
    def coarser(self) -> tuple[Ints, "Level"]:
        pair, halved = self._paired()
        group, level = halved._paired()
        return np.append(group, np.int32(len(level.leak)))[pair], level

    @cached_property
    def inverse(self) -> Floats:
        matrix = np.diag(self.diagonal)
        matrix[owners(self.moves.first), self.moves.next_state] = -self.moves.probability
        try:
            return np.asarray(np.linalg.inv(matrix), np.float64)
        except np.linalg.LinAlgError:
            return np.full_like(matrix, np.nan)

    def cycle(self, paid: Floats) -> Floats:
        """A rough solution: sweep both ways, correct on the coarser level, and sweep again."""
        if len(paid) <= COARSEST:
            return self.inverse @ paid
        (group, coarse), x = self.coarser, np.zeros(len(paid))
        own = *self.moves.arrays, self.diagonal, paid, x
        _smooth(*own, False)
        _smooth(*own, True)
        residual, correction = np.zeros((2, len(coarse.leak) + 1))
        _gather_residual(*own, group, residual)
        steps = 2 if 2.5 * coarse.moves.size < self.moves.size and len(residual) > COARSEST else 1
        correction[:-1] = coarse.reduce(residual[:-1], steps, 0.0)
        x += correction.take(group)
        _smooth(*own, False)
        return x

    def reduce(self, residual: Floats, steps: int, accuracy: float) -> Floats:
        """Shrink `residual` in place by conjugate directions, and return the `x` that does so."""
        x, scales = np.zeros(len(residual)), np.empty(steps)
        directions, images = np.empty((2, steps, len(residual)))
        for step in range(steps):
            directions[step] = self.cycle(residual)
            own = *self.moves.arrays, self.diagonal
            if _descend(*own, directions, images, scales, step, x, residual) <= accuracy:
                break
        return x


@kernel
def _smooth(
    first: Ints,
    chance: Floats,
    target: Ints,
    diagonal: Floats,
    paid: Floats,
    x: Floats,
    backward: bool,
) -> None:
    for place in range(len(x)):
        i = unsigned(len(x) - 1 - place if backward else place)
        x[i] = (paid[i] + expectation(first, chance, target, i, x)) * (1 / diagonal[i])


@kernel
def _gather_residual(
    first: Ints,
    chance: Floats,
    target: Ints,
    diagonal: Floats,
    paid: Floats,
    x: Floats,
    group: Ints,
    residual: Floats,
) -> None:
    for i in range(len(x)):
        left = paid[i] + expectation(first, chance, target, i, x) - diagonal[i] * x[i]
        residual[unsigned(group[i])] += left


@kernel
def _descend(
    first: Ints,
    chance: Floats,
    target: Ints,
    diagonal: Floats,
    directions: Floats,
    images: Floats,
    scales: Floats,
    step: int,
    x: Floats,
    residual: Floats,
) -> float:
    """Move along the new part of a direction, until the residual has no share in it."""
    direction, image = directions[step], images[step]
    for i in range(len(x)):
        image[i] = diagonal[i] * direction[i] - expectation(first, chance, target, i, direction)
    for earlier in range(step):
        overlap = 0.0
        for i in range(len(x)):
            overlap += directions[earlier, i] * image[i]
        overlap *= scales[earlier]
        for i in range(len(x)):
            image[i] -= overlap * images[earlier, i]
            direction[i] -= overlap * directions[earlier, i]
    square = along = left = 0.0
    for i in range(len(x)):
        square += direction[i] * image[i]
        along += direction[i] * residual[i]
    scales[step] = 1 / square if square != 0 else 0.0
    length = along * scales[step]
    for i in range(len(x)):
        x[i] += length * direction[i]
        residual[i] -= length * image[i]
    for i in range(len(x)):
        left = max(left, abs(residual[i]))
    return left


@kernel
def _pair_up(
    first: Ints, chance: Floats, target: Ints, leak: Floats, diagonal: Floats, group: Ints
) -> int:
    """Pair each state with a free strong successor, or else join its likeliest one.

    A state that mostly leaks stays out of every group, as sweeps alone settle it.
    """
    count = 0
    for i in range(len(group) - 1, -1, -1):
        if group[i] >= 0 or 2 * leak[i] >= diagonal[i]:
            continue
        likeliest, free, most, most_free = i, i, 0.0, 0.0
        for move in range(first[i], first[i + 1]):
            j = np.int64(target[move])
            if chance[move] > most:
                likeliest, most = j, chance[move]  # type: ignore[assignment]
            if chance[move] > most_free and group[j] < 0:
                free, most_free = j, chance[move]  # type: ignore[assignment]
        if most_free >= STRONG * most:
            group[i] = group[free] = count
            count += 1
        else:
            group[i] = group[likeliest]
    return count


@kernel
def _add_up(
    first: Ints,
    chance: Floats,
    target: Ints,
    scale: float,
    leak: Floats,
    group: Ints,
    next_member: Ints,
    first_member: Ints,
    place: Ints,
    new_first: Ints,
    new_chance: Floats,
    new_target: Ints,
    new_leak: Floats,
    diagonal: Floats,
) -> None:
    for i in range(len(leak)):
        next_member[i], first_member[group[i]] = first_member[group[i]], i
    filled = 0
    for own in range(len(new_leak)):
        member, begin, leaked, moved = first_member[own], filled, 0.0, 0.0
        while member >= 0:
            leaked += leak[member]
            for move in range(first[member], first[member + 1]):
                other, weight = group[target[move]], scale * chance[move]
                if other == len(new_leak):
                    leaked += weight
                elif other != own:
                    if place[other] < begin:
                        place[other], new_target[filled], new_chance[filled] = filled, other, 0.0
                        filled += 1
                    new_chance[place[other]] += weight
                    moved += weight
            member = next_member[member]
        new_first[own + 1], new_leak[own], diagonal[own] = filled, leaked, leaked + moved
