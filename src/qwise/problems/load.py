"""`load`: a problem from whatever names it."""

import inspect
import os
from typing import Any, cast

from qwise.base.errors import InputError, suggestion
from qwise.model.mdp import MDP, Options
from qwise.problems import BUILT_IN, files, python_files
from qwise.tables.formats import is_frame


def load(problem: Any, **settings: Any) -> MDP:
    """A built-in problem by name, a file, `file.py:name`, a Gymnasium id, or an object.

    `settings` are the options of every problem (`discount`, `start` and so on), and any others
    that the problem takes, such as `columns` for a table and `goal` for a map.

    >>> load("maze", discount=0.9).discount
    0.9
    """
    options = cast(Options, {k: settings.pop(k) for k in Options.__annotations__ if k in settings})
    settings = {k: v for k, v in settings.items() if v is not None or k not in {"columns", "goal"}}
    if isinstance(problem, MDP):
        return problem.replace(**options, **settings) if options or settings else problem
    if isinstance(problem, str) and problem.lower() in BUILT_IN:
        return _built_in(problem.lower(), settings).replace(**options)
    if is_frame(problem):
        files.check_settings("A frame", settings, ["columns"])
        return MDP.from_table(problem, **settings, **options)
    if isinstance(problem, str | os.PathLike):
        if python_files.names_object(os.fspath(problem)):
            return _from_python(os.fspath(problem), options, settings)
        if not isinstance(problem, str) or files.names_file(problem):
            return files.read_file(os.fspath(problem), options, settings)
    return MDP.from_gymnasium(_environment(problem, settings), **options)


def _built_in(name: str, settings: dict[str, Any]) -> MDP:
    files.check_settings(name, settings, inspect.signature(BUILT_IN[name]).parameters)
    return BUILT_IN[name](**settings).replace(name=name)


def _from_python(text: str, options: Options, settings: dict[str, Any]) -> MDP:
    """A problem, or a function or class that makes one from the settings."""
    found = python_files.load_object(text)
    with python_files.blaming_file(text):
        return (
            load(found(**settings), **options)
            if callable(found)
            else load(found, **options, **settings)
        )


def _environment(problem: Any, settings: dict[str, Any]) -> Any:
    import gymnasium as gym

    from qwise.model.from_gymnasium import make

    if isinstance(problem, gym.Env):
        for setting in settings:
            raise InputError(f"An environment that is already made takes no setting {setting!r}.")
        return problem
    if not isinstance(problem, str):
        raise InputError(
            f"A {type(problem).__name__} is not a problem. Give a name, a path, a frame, "
            "an MDP or an environment."
        )
    families = {env_id.rsplit("-v", 1)[0] for env_id in gym.registry}
    if problem.rsplit("-v", 1)[0] not in families:
        hint = suggestion(problem, [*BUILT_IN, *gym.registry]) or " See `qwise list`."
        raise InputError(f"{problem!r} is not a built-in problem, a file or a Gymnasium id.{hint}")
    return make(problem, **settings)
