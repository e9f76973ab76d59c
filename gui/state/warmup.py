"""Compiles the kernels in another process, the first time that an installation runs.

Compiling in a thread would share the interpreter with the window for half a minute, and the compiler's
few hundred megabytes would stay for good. Anything that goes wrong here only means compiling in the thread.
"""

import contextlib
import functools
import subprocess
import sys

_COMPILE = """
from chipsandbox.core import load_chip, load_workload, simulate
for chip in ("starter", "h100"):
    simulate(load_chip(chip), load_workload("llama3-8b")).timeline
"""
_children: list[subprocess.Popen[bytes]] = []


@functools.cache
def fill_kernel_cache() -> None:
    """Blocks until the cache is filled, so call it from a worker."""
    from ...core import jit  # imports numba

    marker = jit.cache_folder() / "filled"
    private = not marker.parent.name.startswith("kernels-")  # a temporary folder, which a child would not use
    if jit.FROZEN or private or marker.exists():
        return
    with contextlib.suppress(OSError):
        _children.append(subprocess.Popen([sys.executable, "-P", "-c", _COMPILE], stderr=subprocess.DEVNULL))
        if _children[-1].wait() == 0:
            marker.touch()


def abandon() -> None:
    """For quitting in the middle of it."""
    for child in _children:
        child.kill()
