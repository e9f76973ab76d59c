"""Finds the tilings that are worth running, for each op."""
