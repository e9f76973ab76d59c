"""The one error that bad input raises."""


class SandboxError(Exception):
    """Bad input. The message names the file, line or field, and what would be right.

    `part` names the part at fault, where there is one, so that the window can mark it.
    """

    def __init__(self, message: str, part: str | None = None) -> None:
        super().__init__(message)
        self.part = part


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that calls it."""
