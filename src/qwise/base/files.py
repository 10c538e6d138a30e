"""Writing files so that a failure loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qwise.base.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, size: int = 0) -> None:
    """Refuse, before long work, a path that cannot take `size` bytes."""
    with _temporary_beside(path) as (temporary, _):
        free = shutil.disk_usage(temporary).free
    if free <= size:
        raise InputError(
            f"Cannot write {path}: it needs {size / 1e6:,.1f} MB and the disk has "
            f"{free / 1e6:,.1f} MB free. Make room, or choose another place."
        )


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write. It replaces `path` only once it is whole and on disk."""
    with _temporary_beside(path) as (temporary, target):
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)


@contextmanager
def _temporary_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    try:
        target = Path(path).expanduser().resolve()  # a link keeps pointing at the new content
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Make it.")
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
        temporary = target.with_name(f".qwise-{secrets.token_hex(8)}{target.suffix}")
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary, target
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
