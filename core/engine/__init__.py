"""The numba kernels that step through tiles, caches and gathers."""
