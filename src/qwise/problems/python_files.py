"""Objects from the user's own Python files, named as `file.py:name`."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qwise.base.errors import InputError, SolveError, suggestion
from qwise.base.files import existing


def names_object(text: str) -> bool:
    """Whether this is `file.py:name`, or is `file.py` and lacks only the name."""
    return _split(text)[0].lower().endswith(".py")


def load_object(text: str) -> Any:
    """Run `file.py` as a module that is not `__main__`, and return its `name`."""
    path, name = _split(text)
    if not name:
        raise InputError(f"Say what to take from {path}, as in {path}:model.")
    file = existing(path).resolve()
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # so that it can import the files beside it
    with blaming_file(text):
        defined = runpy.run_path(str(file), run_name="qwise_user_file")
    if name not in defined:
        raise InputError(f"{path} does not define {name!r}.{suggestion(name, defined)}")
    return defined[name]


@contextmanager
def blaming_file(text: str) -> Iterator[None]:
    """Report an error in the user's code with its line. The traceback stays as its cause."""
    path = _split(text)[0]
    try:
        yield
    except SolveError:
        raise
    except (Exception, SystemExit) as error:
        file = str(Path(path).expanduser().resolve())
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(
            f"{path}{f', line {lines[-1]}' if lines else ''}: {kind}{error}"
        ) from error


def _split(text: str) -> tuple[str, str]:
    path, _, name = text.rpartition(":")
    return (path, name) if path.lower().endswith(".py") else (text, "")
