"""`load`: a problem from whatever names it."""

import inspect
from typing import Any, cast

from qwise.base.errors import InputError, suggestion
from qwise.model.mdp import MDP, Options
from qwise.problems import BUILT_IN


def load(problem: Any, **settings: Any) -> MDP:
    """A built-in problem by name, a Gymnasium id or environment, or a model.

    `settings` are the options of every problem (`discount`, `start` and so on), and any others
    that the built-in or the environment takes.

    >>> load("maze", discount=0.9).discount
    0.9
    """
    options = cast(Options, {k: settings.pop(k) for k in Options.__annotations__ if k in settings})
    if isinstance(problem, MDP):
        return problem.replace(**options, **settings) if options or settings else problem
    if isinstance(problem, str) and problem.lower() in BUILT_IN:
        return _built_in(problem.lower(), settings).replace(**options)
    return MDP.from_gymnasium(_environment(problem, settings), **options)


def _built_in(name: str, settings: dict[str, Any]) -> MDP:
    known = [*inspect.signature(BUILT_IN[name]).parameters, *Options.__annotations__]
    for setting in settings.keys() - set(known):
        hint = suggestion(setting, known) or f" It takes {', '.join(known)}."
        raise InputError(f"{name} has no setting {setting!r}.{hint}")
    return BUILT_IN[name](**settings).replace(name=name)


def _environment(problem: Any, settings: dict[str, Any]) -> Any:
    import gymnasium as gym

    from qwise.model.from_gymnasium import make

    if isinstance(problem, gym.Env):
        for setting in settings:
            raise InputError(f"An environment that is already made takes no setting {setting!r}.")
        return problem
    if not isinstance(problem, str):
        raise InputError(
            f"A {type(problem).__name__} is not a problem. Give a name, an MDP or an environment."
        )
    families = {env_id.rsplit("-v", 1)[0] for env_id in gym.registry}
    if problem.rsplit("-v", 1)[0] not in families:
        hint = suggestion(problem, [*BUILT_IN, *gym.registry]) or " See `qwise list`."
        raise InputError(f"{problem!r} is not a built-in problem or a Gymnasium id.{hint}")
    return make(problem, **settings)
