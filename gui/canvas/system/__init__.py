"""The chips that run a workload together."""
