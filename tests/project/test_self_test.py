"""That the self-test can fail. CI runs the whole of it on the bundle."""

import os
from collections import Counter
from types import SimpleNamespace

import pytest

from chipsandbox.cli import self_test
from chipsandbox.cli.main import main
from chipsandbox.core import jit

SLOW_CHECKS = ("_chips", "_workloads", "_exports", "_sweep", "_lessons", "_window")


@pytest.fixture
def run(monkeypatch, capsys):
    for check in SLOW_CHECKS:
        monkeypatch.setattr(self_test, check, lambda: "left out")

    def run():
        with pytest.raises(SystemExit) as ending:
            main(["self-test"])
        printed = capsys.readouterr()
        return ending.value.code, printed.out.splitlines()[-1], printed.err

    return run


def test_it_passes_and_leaves_no_file(run, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run()[:2] == (0, "8 passed, 0 failed")
    assert [*tmp_path.iterdir(), *home.iterdir()] == []
    assert os.environ["CHIPSANDBOX_HOME"] == str(home)


def test_a_fault_is_told_and_the_other_checks_still_run(run, monkeypatch):
    monkeypatch.setattr(self_test, "_lessons", lambda: __import__("left_out_of_the_bundle"))
    status, last_line, errors = run()
    assert (status, last_line) == (1, "7 passed, 1 failed")
    assert "left_out_of_the_bundle" in errors


@pytest.mark.parametrize(("signatures", "told"), [(["float64"], "not shipped warm"), ([], "does not reach")])
def test_a_bundle_fails_with_a_kernel_that_the_build_missed(run, monkeypatch, signatures, told):
    self_test.call_every_kernel()
    stats = SimpleNamespace(cache_misses=Counter(signatures))
    monkeypatch.setattr(jit, "KERNELS", [SimpleNamespace(__name__="new", signatures=signatures, stats=stats)])
    monkeypatch.setattr(jit, "FROZEN", True)
    status, _, errors = run()
    assert status == 1 and told in errors
