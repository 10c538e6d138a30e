"""The two ways in which qwise refuses, and help with wording a refusal."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The input is wrong. The message names the place, the cause and the fix."""


class SolveError(ArithmeticError):
    """The problem has no finite answer, or the answer missed its tolerance."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, if any is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(typed.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
