"""The two ways in which qwise refuses, and help with wording a refusal."""

import difflib
from collections.abc import Iterable
from itertools import islice

MOST_FAULTS = 8


class InputError(ValueError):
    """The input is wrong. The message names the place, the cause and the fix."""


class SolveError(ArithmeticError):
    """The problem has no finite answer, or the answer missed its tolerance."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, if any is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(typed.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def several(faults: Iterable[str], total: int) -> InputError:
    """One error for the first few of `total` faults, so that they can be mended together."""
    lines = list(islice(faults, MOST_FAULTS))
    more = [f"There are {total - len(lines):,} more faults."] if total > len(lines) else []
    return InputError("\n".join(lines + more))
