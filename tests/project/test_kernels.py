"""What holds for every kernel, and for the folder that keeps them."""

import importlib
import os
import pkgutil
import time

import pytest

from chipsandbox import core
from chipsandbox.core import jit

DAY_S = 24 * 3600


@pytest.mark.skipif(jit.numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_every_kernel_releases_the_interpreter_lock():
    """One that held it would freeze the window for as long as it ran."""
    compiled = [
        value
        for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, jit.numba.core.dispatcher.Dispatcher)
    ]
    assert jit.KERNELS and set(jit.KERNELS) <= set(compiled)
    assert [function.__name__ for function in compiled if not function.targetoptions.get("nogil")] == []


def test_only_caches_unused_for_a_month_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setattr(jit.platformdirs, "user_cache_path", lambda *args, **options: tmp_path)
    own = jit.cache_folder.__wrapped__()
    days_unused = {own.name: 90, f"kernels-{'a' * 16}": 29, f"kernels-{'b' * 16}": 31, "kernels-mine": 90}
    for name, days in days_unused.items():
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "kernel.nbc").touch()
        os.utime(tmp_path / name, (time.time() - days * DAY_S,) * 2)
    assert jit.cache_folder.__wrapped__() == own
    kept = {file.parent.name for file in tmp_path.glob("*/kernel.nbc")}
    assert kept == days_unused.keys() - {f"kernels-{'b' * 16}"}
