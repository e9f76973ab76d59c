"""A study: several designs with their workloads, sweeps and notes, and the file that holds it."""
