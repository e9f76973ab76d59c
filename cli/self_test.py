"""`chipsandbox self-test`: uses every part of an installation once, to find what a build left out."""

import contextlib
import importlib
import math
import os
import pkgutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ..core import load_chip, load_workload, save_chip, simulate, sweep
from ..core.chip.chip import Chip
from ..core.formats.designs.chips import chip_presets
from ..core.formats.workloads.loading import workload_presets
from ..core.workload.workload import Workload
from .output import note, say

if TYPE_CHECKING:
    from ..core.results.result import Result


def command() -> None:
    """Check this installation: run every preset, importer, view and lesson."""
    checks: dict[str, Callable[[], str]] = {
        "chips": _chips,
        "workloads": _workloads,
        "importers": _importers,
        "exports": _exports,
        "sweep": _sweep,
        "lessons": _lessons,
        "window": _window,
        "kernels": _kernels,  # last, so that it knows of whatever the others compiled
    }
    with _scratch_home():
        passed = sum(_passes(name, check) for name, check in checks.items())
    say(f"{passed} passed, {len(checks) - passed} failed")
    raise typer.Exit(int(passed < len(checks)))


def call_every_kernel() -> int:
    """Returns how many there are. The build calls this to compile the kernels that it ships."""
    from ..core import engine, jit
    from ..core.results.result import pipeline_of

    for module in pkgutil.walk_packages(engine.__path__, f"{engine.__name__}."):
        importlib.import_module(module.name)
    gemm, lookups = load_workload("gemm", m=512, n=512, k=512), load_workload("embedding", skew=1.05)
    for chip in map(load_chip, ("h100", "tpu-v4")):
        for exact in (False, True):
            pipeline_of(_run(chip, gemm, exact), 0)
        _run(chip, lookups)
    uncalled = [kernel.__name__ for kernel in jit.KERNELS if not kernel.signatures]
    _expect(not uncalled, f"call_every_kernel does not reach {', '.join(uncalled)}")
    return len(jit.KERNELS)


@contextlib.contextmanager
def _scratch_home() -> Iterator[None]:
    """Works in a temporary folder, which also stands in for the user's presets, settings and progress."""
    before = os.environ.get("CHIPSANDBOX_HOME")
    with (
        tempfile.TemporaryDirectory(prefix="chipsandbox-", ignore_cleanup_errors=True) as folder,
        contextlib.chdir(folder),
    ):
        os.environ["CHIPSANDBOX_HOME"] = folder
        try:
            yield
        finally:
            del os.environ["CHIPSANDBOX_HOME"]
            if before is not None:
                os.environ["CHIPSANDBOX_HOME"] = before


def _passes(name: str, check: Callable[[], str]) -> bool:
    started = time.monotonic()
    try:
        found = check()
    except Exception:
        say(f"FAILED  {name}", "bold red")
        note(traceback.format_exc())
        return False
    say(f"ok      {name:<10} {found} ({time.monotonic() - started:.1f} s)")
    return True


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _run(chip: Chip, work: Workload, exact: bool = False) -> "Result":
    result = simulate(chip, work, exact=exact)
    accounted_s = sum(result.losses.values()) + (result.flops and result.flops / result.peak_flops_per_s)
    sound = 0 < result.time_s < math.inf and 0 < result.energy_j < math.inf and bool(result.ops)
    _expect(
        sound and math.isclose(accounted_s, result.time_s, rel_tol=1e-6),
        f"{work.name} on {chip.name} takes {result.time_s} s, {accounted_s} s by cause, {result.energy_j} J",
    )
    return result


def _chips() -> str:
    presets = chip_presets()
    _expect(bool(presets), "there are no chip presets")
    for preset in presets:
        _run(load_chip(preset.name), load_workload("gemm", dtype="int8"))
    return f"{len(presets)} presets"


def _workloads() -> str:
    presets = workload_presets()
    _expect(bool(presets), "there are no workload presets")
    for chip in map(load_chip, ("tpu-v5p", "h100")):
        for work in presets.values():
            _run(chip, work)
    return f"{len(presets)} presets, on a TPU and a GPU"


def _importers() -> str:
    from ..core.formats.measurements import read_measurements
    from . import self_test_samples as samples

    gpu, written = load_chip("h100"), samples.write_workloads()
    for path, flops in written.items():
        found = _run(gpu, load_workload(path)).flops
        _expect(found == flops, f"{path} has {found} FLOPs, not {flops}")
    traces = samples.write_traces()
    for path in traces:
        _run(gpu, load_workload("embedding", trace=str(path)))
    _run(load_chip(samples.write_array()), load_workload("gemm", m=64, n=64, k=64, dtype="int8"))
    (measured,) = read_measurements(samples.write_measurements(), rotate=None)
    _run(gpu, measured.work)
    save_chip(gpu, "saved.toml")
    _expect(load_chip("saved.toml") == gpu, "a saved design opens as another chip")
    from huggingface_hub import get_session, hf_hub_download  # noqa: F401

    get_session()  # loads the HTTP client that a download needs, and connects to nothing
    return f"{len(written) + len(traces) + 3} files"


def _exports() -> str:
    from ..core.reports.export import export
    from ..core.studies.comparison.compare import run_of

    run = run_of(load_chip("starter"), load_workload("gpt2"))
    paths = [Path(f"run{ending}") for ending in (".csv", ".json", ".trace.json", ".html", ".toml")]
    for path in paths:
        export(run, path)
        _expect(path.stat().st_size > 0, f"{path} is empty")
    return f"{len(paths)} formats"


def _sweep() -> str:
    from ..core.studies.sweeps.pools import process_pool

    chip, work, cores = load_chip("starter"), load_workload("gemm"), (1, 2, 3, 4)
    with process_pool(2) as pool:
        points = sweep(chip, work, {"cores": cores}, executor=pool)
        pool.submit(_kernels).result()
    here = [simulate(chip.with_values({"cores": count}), work).time_s for count in cores]
    _expect([point.time_s for point in points] == here, "other processes give other results")
    return f"{len(points)} points in 2 processes"


def _lessons() -> str:
    from ..core.teaching.checks import play_shipped_lessons

    count = play_shipped_lessons()
    _expect(count > 0, "there are no lessons")
    return f"{count} played"


def _window() -> str:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from ..gui.shell.self_test import use_window

    return use_window()


def _kernels() -> str:
    from ..core import jit

    count = call_every_kernel()
    compiled = [kernel.__name__ for kernel in jit.KERNELS if kernel.stats.cache_misses]
    _expect(not (jit.FROZEN and compiled), f"not shipped warm, so compiled just now: {', '.join(compiled)}")
    return f"{count}, of which {len(compiled)} had to be compiled"
