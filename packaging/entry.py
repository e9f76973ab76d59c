"""What the bundle's executable runs."""

import gc
import os
import shutil
import sys


def warm_kernels() -> None:
    """Compiles the kernels into the bundle itself. Only build_app.spec asks for this."""
    from chipsandbox.cli.self_test import call_every_kernel
    from chipsandbox.core import jit

    call_every_kernel()
    shutil.copytree(jit.cache_folder(), jit.shipped_cache())
    jit.shipped_cache().chmod(0o755)  # the copy of a temporary folder is private


def start() -> None:
    # Starting is mostly importing. That makes no garbage to collect, and no product needs numpy's threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    from chipsandbox.cli.main import main

    gc.freeze()
    if sys.argv[1:]:  # otherwise the window opens, and it collects for itself
        gc.enable()
    main()


if sys.argv[1:] == ["--warm-kernels"]:
    warm_kernels()
else:
    start()
