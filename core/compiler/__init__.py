"""Tiling, fusion and placement: a plan for each op."""
