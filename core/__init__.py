"""The simulator, without Qt. The names in `__all__` are its whole public interface."""

from .errors import SandboxError

__all__ = ["SandboxError"]
