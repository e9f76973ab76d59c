"""Where shipped files and users' own presets are kept."""

import os
from pathlib import Path

import platformdirs

from ... import presets


def shipped_folder() -> Path:
    """The folder that holds the shipped `chips`, `workloads` and `lessons`."""
    return Path(presets.__file__).parent


def user_folder() -> Path:
    """The folder of a user's own data, which CHIPSANDBOX_HOME overrides. It may not exist yet."""
    home = os.environ.get("CHIPSANDBOX_HOME")
    return Path(home).expanduser() if home else platformdirs.user_data_path("chipsandbox", appauthor=False)
