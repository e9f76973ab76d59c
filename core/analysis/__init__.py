"""Runs and what is read from them: results, advice, comparisons, sweeps and reports."""
