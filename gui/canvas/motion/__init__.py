"""Slow motion on the canvas."""
