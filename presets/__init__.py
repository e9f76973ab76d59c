"""Shipped chips, workloads and lessons, as the same files that users write."""
