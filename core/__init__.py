"""The simulator, without Qt. The names in `__all__` are its whole public interface."""

from .errors import SandboxError
from .formats.workloads import load_workload

__all__ = ["SandboxError", "load_workload"]
