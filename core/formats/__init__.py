"""Design files, presets and importers."""
