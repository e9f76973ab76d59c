"""The simulator, without Qt. The names in `__all__` are its whole public interface."""

from .errors import SandboxError
from .formats.designs.chips import load_chip, save_chip
from .formats.workloads.loading import load_workload
from .results.simulate import simulate
from .serving.frontier import serving_frontier
from .serving.serve import serve
from .studies.comparison.compare import compare
from .studies.diagnosis.advice import advise
from .studies.diagnosis.explain import explain
from .studies.spread import spread
from .studies.sweeps.pareto import pareto_front
from .studies.sweeps.run import sweep

__all__ = [
    "SandboxError",
    "advise",
    "compare",
    "explain",
    "load_chip",
    "load_workload",
    "pareto_front",
    "save_chip",
    "serve",
    "serving_frontier",
    "simulate",
    "spread",
    "sweep",
]
