"""Runs a workload on a chip, and holds what comes of it."""
