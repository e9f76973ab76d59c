"""Other programs' files, as chips and workloads."""
