"""What the bundle's executable runs."""

import shutil
import sys

from chipsandbox.cli.main import main


def warm_kernels() -> None:
    """Compiles the kernels into the bundle itself. Only build_app.spec asks for this."""
    from chipsandbox.cli.self_test import call_every_kernel
    from chipsandbox.core import jit

    call_every_kernel()
    shutil.copytree(jit.cache_folder(), jit.shipped_cache())
    jit.shipped_cache().chmod(0o755)  # the copy of a temporary folder is private


if sys.argv[1:] == ["--warm-kernels"]:
    warm_kernels()
else:
    main()
