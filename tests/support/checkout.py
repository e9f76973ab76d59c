"""Where the project's own files are."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
SOURCE_FOLDERS = ("cli", "core", "docs", "gui", "presets", "resources")
