"""Drafts from dense and sparse arrays."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qwise.base import checks
from qwise.base.arrays import Floats, Ints, owners, row_sums
from qwise.base.errors import InputError
from qwise.model.labels import Labels
from qwise.model.transitions import Draft

Names = Sequence[Hashable] | None


def draft_from_arrays(
    transitions: Any, rewards: Any, axes: str | None, states: Names, actions: Names, minimize: bool
) -> Draft:
    matrix, shape = _stacked("P", transitions)
    axes = axes or ("ass" if _is_sparse_list(transitions) else "sas")
    by_state = checks.one_of("axes", axes, "sas", "ass") == "sas"
    state_count, action_count = shape[:2] if by_state else (shape[1], shape[0])
    if shape[2] != state_count:
        raise InputError(
            f"P has shape {shape}, which gives {state_count} states but {shape[2]} next states "
            f"with axes={axes!r}. Use 'sas' for P[state, action, next_state] and 'ass' for "
            "P[action, state, next_state]."
        )
    outer, inner = np.divmod(np.arange(matrix.shape[0]), shape[1])
    state, action = (outer, inner) if by_state else (inner, outer)
    draft = Draft(
        Labels.given("state", states, state_count),
        Labels.given("action", actions, action_count),
        state,
        action,
        matrix.indptr,
        matrix.data,
        matrix.indices,
    )
    if _is_sparse_list(rewards):
        table, reward_shape = _stacked("R", rewards)
    else:
        table = _numbers("R", rewards.toarray() if _is_sparse(rewards) else rewards)
        reward_shape = table.shape
    if reward_shape == shape:
        draft = _paid_by_outcome(draft, table.reshape(matrix.shape))
    elif reward_shape in {(state_count,), (state_count, action_count)}:
        draft = replace(draft, reward=table[(state, action)[: table.ndim]])
    else:
        raise InputError(
            f"R has shape {reward_shape}. It must be ({state_count},) by state, "
            f"({state_count}, {action_count}) by state and action, or {shape} like P."
        )
    return _only_legal(draft, minimize)


def draft_from_pairs(
    state: Any, action: Any, transitions: Any, reward: Any, states: Names, minimize: bool
) -> Draft:
    matrix = _matrix("transitions", transitions)
    pairs, state_count = matrix.shape
    state, action = _positions("state", state, pairs), _positions("action", action, pairs)
    outside = np.flatnonzero((state < 0) | (state >= state_count))
    if len(outside):
        raise InputError(
            f"Pair {outside[0]} has state {state[outside[0]]}, which is out of range: transitions "
            f"has {state_count} columns, so the states are 0 to {state_count - 1}."
        )
    names = np.unique(action)
    draft = Draft(
        Labels.given("state", states, state_count),
        Labels("action", names),
        state,
        np.searchsorted(names, action),
        matrix.indptr,
        matrix.data,
        matrix.indices,
    )
    table = _matrix("reward", reward) if sparse.issparse(reward) else _numbers("reward", reward)
    if table.shape == matrix.shape:
        return _only_legal(_paid_by_outcome(draft, table), minimize)
    if table.shape != (pairs,):
        raise InputError(
            f"reward has shape {table.shape}. It must be ({pairs},), one for each pair, "
            f"or {matrix.shape} like transitions."
        )
    return _only_legal(replace(draft, reward=table), minimize)


def _paid_by_outcome(draft: Draft, table: Any) -> Draft:
    return replace(draft, outcome_reward=table[owners(draft.first_outcome), draft.next_state])


def _only_legal(draft: Draft, minimize: bool) -> Draft:
    """Drop the pairs that are marked illegal by a row of zeros or an infinitely bad reward."""
    draft, mark = draft.without_impossible_outcomes(), np.inf if minimize else -np.inf
    if draft.outcome_reward is None:
        legal = draft.reward != mark
    else:
        legal = row_sums(draft.outcome_reward == mark, draft.first_outcome) == 0
    legal &= np.diff(draft.first_outcome) > 0
    return draft if legal.all() else draft.keep_pairs(np.flatnonzero(legal))


def _is_sparse(value: object) -> bool:
    return sparse.issparse(value)


def _is_sparse_list(value: Any) -> bool:
    listed = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.object_
    return listed and any(map(_is_sparse, value))


def _numbers(name: str, value: Any) -> Floats:
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None


def _positions(name: str, value: Any, pairs: int) -> Ints:
    array = np.asarray(value)
    if array.shape != (pairs,) or array.dtype.kind not in "iu":
        raise InputError(
            f"{name} must hold {pairs} integers, one for each row of transitions, "
            f"but has shape {array.shape} and type {array.dtype}."
        )
    return array.astype(np.int64, copy=False)


def _matrix(name: str, value: Any) -> Any:
    table = value if _is_sparse(value) else _numbers(name, value)
    if table.ndim != 2:
        raise InputError(f"{name} must be a matrix, but has shape {table.shape}.")
    matrix = sparse.csr_array(table, dtype=np.float64)
    # SciPy does not check these when a matrix is made from its parts, and compiled code never does.
    if matrix.nnz and not 0 <= matrix.indices.min() <= matrix.indices.max() < matrix.shape[1]:
        raise InputError(f"{name} has an entry outside its {matrix.shape[1]} columns.")
    return matrix


def _stacked(name: str, value: Any) -> tuple[Any, tuple[int, ...]]:
    """Three axes as one sparse matrix with the first two merged, and the shape that they had."""
    if _is_sparse_list(value):
        blocks = [_matrix(f"{name}[{i}]", block) for i, block in enumerate(value)]
        shapes = sorted({block.shape for block in blocks})
        if len(shapes) > 1:
            raise InputError(f"The matrices of {name} must share one shape, but have {shapes}.")
        return sparse.vstack(blocks, format="csr"), (len(blocks), *shapes[0])
    table = value if _is_sparse(value) else _numbers(name, value)
    if table.ndim != 3 or 0 in table.shape:
        raise InputError(
            f"{name} must have three axes, or be a list of sparse matrices, one for each action. "
            f"It has shape {table.shape}."
        )
    return _matrix(name, table.reshape(-1, table.shape[2])), table.shape
