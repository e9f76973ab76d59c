"""The Compare tab: the design against the baseline, and chips by workloads."""
