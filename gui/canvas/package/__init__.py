"""The package to scale, with what limits it and what it costs."""
