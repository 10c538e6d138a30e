"""Progress bars and notices, on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 0.5  # seconds: work that ends sooner shows no bar, and does not even import Rich


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function to call, from any thread, with the share of the work that is done."""
    done, finished = 0.0, threading.Event()

    def report(share: float) -> None:
        nonlocal done
        done = share

    def draw() -> None:
        if finished.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=1, completed=done)  # type: ignore[arg-type]
            while not finished.wait(0.1):
                bar.update(task, completed=done)

    if not (shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield report
        return
    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield report
    finally:
        finished.set()
        drawer.join()
