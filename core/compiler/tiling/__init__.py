"""Kernels that propose how to cut an op into tiles, and work out what a step of each tiling costs."""
