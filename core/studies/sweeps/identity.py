"""Tells one version of the model from another, so that their points are never mixed."""

import functools
import hashlib
from pathlib import Path

_CORE = Path(__file__).parents[2]


@functools.cache
def model_identity() -> str:
    """A hash of the simulator's source, which the packaged app carries for this purpose."""
    digest = hashlib.sha256()
    for file in sorted(_CORE.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:8]
