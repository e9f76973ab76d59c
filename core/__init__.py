"""The simulator, without Qt. The names in `__all__` are its whole public interface."""

from .analysis.simulate import simulate
from .errors import SandboxError
from .formats.chips import load_chip, save_chip
from .formats.workloads import load_workload

__all__ = ["SandboxError", "load_chip", "load_workload", "save_chip", "simulate"]
