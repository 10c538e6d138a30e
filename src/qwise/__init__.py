"""Solve or learn sequential decisions, and see how far each policy is from the best one."""

import lazy_loader

# Names load on first use, so that `import qwise` and `qwise --help` are instant.
# They are listed once, in __init__.pyi, for both this loader and type checkers.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
