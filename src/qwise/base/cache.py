"""A disk cache for compiled code that never serves stale code.

Numba's own cache misses an edit to a helper in another file, and two processes that compile
different signatures at once can pair one's index with the other's code. So here every signature
has files of its own, named after a digest of the package's sources.
"""

import contextlib
import functools
import hashlib
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from qwise.base.progress import announce

PACKAGE = Path(__file__).parent.parent
NEVER_COMPILED = {"cli", "plot", "reporting"}  # nothing that is compiled may import from these
USER_MARK = "_user_"  # in the compiled name of each class that a user defines


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def sources_digest() -> str:
    """Changes whenever any source that compiled code could depend on changes."""
    sources = sorted(PACKAGE.rglob("*.py"))
    return _digest(b"".join(p.read_bytes() for p in sources if p.parent.name not in NEVER_COMPILED))


@functools.cache
def _announce_compiling() -> None:
    announce("Compiling for this machine. It takes a few seconds, and is kept for next time.")


class SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    def _select_files(self, signature: Any, codegen: Any) -> None:
        variant = _digest(repr((signature, codegen.magic_tuple())).encode())
        name = f"{self._impl.filename_base}-{sources_digest()}-{variant}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, sources_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that compiling needs, which outlasts most small commands.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _load_overload(self, signature: Any, context: Any) -> Any:
        if USER_MARK in repr(signature):
            return None
        self._select_files(signature, context.codegen())
        compiled = super()._load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def _save_overload(self, signature: Any, compiled: Any) -> None:
        if USER_MARK in repr(signature):
            return
        self._select_files(signature, compiled.codegen)
        with contextlib.suppress(OSError):  # a full disk costs a recompile, not the result
            super()._save_overload(signature, compiled)
            for path in Path(self.cache_path).glob(f"{self._impl.filename_base}-*"):
                if sources_digest() not in path.name:
                    path.unlink(missing_ok=True)
