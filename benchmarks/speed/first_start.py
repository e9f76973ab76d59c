"""The CPU time of the first run from source, which compiles the kernels, and of the next. Linux only."""

import os
import subprocess
import sys
import tempfile

from sweep import cpu_s

COMMAND = [sys.executable, "-m", "chipsandbox.cli", "run", "h100", "llama3-8b"]


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for title in ("First", "Second"):
            started_s = cpu_s()
            subprocess.run(
                COMMAND, check=True, capture_output=True, env=os.environ | {"XDG_CACHE_HOME": cache}
            )
            print(f"{title} start: {cpu_s() - started_s:.1f} s", flush=True)


if __name__ == "__main__":
    main()
