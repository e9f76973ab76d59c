"""The simulator, without Qt. The names in `__all__` are its whole public interface."""

from .analysis.advice import advise
from .analysis.compare import compare
from .analysis.explain import explain
from .analysis.pareto import pareto_front
from .analysis.simulate import simulate
from .analysis.spread import spread
from .analysis.sweep import sweep
from .errors import SandboxError
from .formats.chips import load_chip, save_chip
from .formats.workloads import load_workload

__all__ = [
    "SandboxError",
    "advise",
    "compare",
    "explain",
    "load_chip",
    "load_workload",
    "pareto_front",
    "save_chip",
    "simulate",
    "spread",
    "sweep",
]
