import inspect
import re
import subprocess
import sys

from support.checkout import CHECKOUT

from chipsandbox import core

PAGE = (CHECKOUT / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_manual_lists_exactly_the_public_names():
    table = PAGE.partition("## Names")[2].partition("\n## ")[0]
    documented = dict(re.findall(r"^\| `(\w+)(.*?)`", table, re.MULTILINE))
    assert sorted(documented) == sorted(core.__all__)
    for name, signature in documented.items():
        if signature and "..." not in signature:
            assert re.findall(r"[(,] ?\**(\w+)", signature) == list(
                inspect.signature(getattr(core, name)).parameters
            )


def test_importing_loads_neither_numba_nor_qt():
    code = "import sys, chipsandbox.core; print([m for m in ('numba', 'PySide6') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
