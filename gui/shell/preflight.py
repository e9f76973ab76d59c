"""Finds what would make Qt abort the process, and says what to do about it instead."""

import ctypes
import importlib.util
import os
import re
import sys
from pathlib import Path

from ...core.errors import SandboxError

_WITHOUT_WINDOW = "To simulate without the window, try: chipsandbox run tpu-v5e llama3-8b"
_PLUGINS = {"xcb": "libqxcb.so", "wayland": "libqwayland.so", "offscreen": "libqoffscreen.so"}
# Debian's package for a library, where it is not simply the library's name and version.
_PACKAGES = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}


def check() -> None:
    """Raises SandboxError if the window cannot open here."""
    if sys.platform != "linux":
        return
    platforms = _platforms()
    if not platforms:
        raise SandboxError(
            "There is no display to open the window on. Start it from a desktop, or connect with ssh -X. "
            + _WITHOUT_WINDOW
        )
    problems = [_problem_with(platform) for platform in platforms]
    if all(problems):
        raise SandboxError(f"{problems[-1]} {_WITHOUT_WINDOW}")


def _platforms() -> list[str]:
    """The platform plugins that Qt will try, in order."""
    if asked := os.environ.get("QT_QPA_PLATFORM"):
        return [entry.partition(":")[0] for entry in asked.split(";")]
    variables = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}
    return [platform for platform, variable in variables.items() if os.environ.get(variable)]


def _problem_with(platform: str) -> str | None:
    spec = importlib.util.find_spec("PySide6")
    if spec is None or not spec.submodule_search_locations:
        return "PySide6 is not installed; install it with: pip install PySide6-Essentials."
    qt = Path(spec.submodule_search_locations[0]) / "Qt"
    plugin = qt / "plugins" / "platforms" / _PLUGINS.get(platform, "")
    for library in (qt / "lib" / "libQt6Gui.so.6", plugin):
        if library.is_file() and (problem := _load(library)):
            return problem
    if platform == "xcb" and not _x_server_answers():
        display = os.environ.get("DISPLAY", "")
        return f"The display {display!r} does not answer. Start the window from a desktop, or use ssh -X."
    if platform == "wayland" and not _wayland_socket().exists():
        return "The Wayland display does not answer. Start the window from a desktop."
    return None


def _load(library: Path) -> str | None:
    try:
        ctypes.CDLL(str(library))
    except OSError as error:
        missing = re.match(r"(lib[^/:]+)\.so\.(\d+): cannot open", str(error))
        if not missing:
            return f"Qt cannot be loaded: {error}."
        stem, version = missing.groups()
        name = f"{stem}.so.{version}"
        package = _PACKAGES.get(name, stem.lower() + ("-" if stem[-1].isdigit() else "") + version)
        return (
            f"The window needs the system library {name}. "
            f"On Debian or Ubuntu, install it with: sudo apt install {package}."
        )
    return None


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    if failed:  # else it stays open: a bare X server restarts when its last client leaves, and refuses Qt
        xcb.xcb_disconnect(connection)
    return not failed


def _wayland_socket() -> Path:
    return Path(os.environ.get("XDG_RUNTIME_DIR", "")) / os.environ.get("WAYLAND_DISPLAY", "wayland-0")
