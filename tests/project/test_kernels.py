"""What holds for every kernel, and for the folder that keeps them."""

import importlib
import os
import pkgutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from chipsandbox import core
from chipsandbox.core import jit, load_chip, load_workload, simulate

DAY_S = 24 * 3600


def compiled_functions():
    return [
        value
        for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, jit.numba.core.dispatcher.Dispatcher)
    ]


@pytest.mark.skipif(jit.numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_every_kernel_releases_the_interpreter_lock():
    """One that held it would freeze the window for as long as it ran."""
    compiled = compiled_functions()
    assert jit.KERNELS and set(jit.KERNELS) <= set(compiled)
    assert [function.__name__ for function in compiled if not function.targetoptions.get("nogil")] == []


def test_the_cache_follows_every_module_that_a_kernel_s_module_can_read():
    """Found here by importing them, and not by reading their text as the cache does."""
    modules = {function.py_func.__module__ for function in compiled_functions()}
    script = f"""
import importlib, sys, types, chipsandbox
package = types.ModuleType("chipsandbox.core")  # without the imports of the public interface
package.__path__ = {list(core.__path__)!r}
sys.modules[package.__name__] = package
for name in {modules!r}:
    importlib.import_module(name)
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("chipsandbox.core.")), sep="\\n")
"""
    files = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    read = {Path(file) for file in files.splitlines() if not file.endswith("__init__.py")}
    assert {"costs.py", "records.py"} <= {file.name for file in read} and read <= set(jit.kernel_sources())


SMALL_RUNS = [
    ("tpu-v4", "gemm", {"m": 300, "n": 500, "k": 700}, False),
    ("h100", "gemm", {"m": 200, "n": 300, "k": 200}, True),
    ("b200", "attention", {"batch": 1, "seq": 300, "heads": 4}, False),
    ("a100", "embedding", {"rows": 5000, "lookups": 300}, True),
    ("tpu-v4", "embedding", {"rows": 5000, "lookups": 300}, False),
    ("tpu-v5e", "gpt2", {"phase": "decode", "seq": 64, "chips": 2}, False),
]


def test_the_kernels_give_the_same_answers_uncompiled():
    script = f"""
from chipsandbox.core import load_chip, load_workload, simulate
for chip, name, params, exact in {SMALL_RUNS!r}:
    result = simulate(load_chip(chip), load_workload(name, **params), exact=exact)
    print(result.time_s, result.energy_j)
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    plain = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    results = [simulate(load_chip(c), load_workload(w, **p), exact=exact) for c, w, p, exact in SMALL_RUNS]
    expected = [figure for result in results for figure in (result.time_s, result.energy_j)]
    assert list(map(float, plain.stdout.split())) == pytest.approx(expected, rel=1e-9), plain.stderr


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
