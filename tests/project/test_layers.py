"""What the import contracts in pyproject.toml cannot see: what is loaded when a command runs."""

import subprocess
import sys

RUN = """
import sys
sys.modules.update(dict.fromkeys(["PySide6", "shiboken6", "pyqtgraph", "chipsandbox.gui"]))
from chipsandbox.cli.main import main
main(["run", "starter", "gemm", "--out", "report.html"])
"""


def test_a_chip_loads_simulates_and_reports_with_qt_absent(tmp_path):
    run = subprocess.run([sys.executable, "-c", RUN], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
