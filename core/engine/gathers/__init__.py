"""Lookups in embedding tables, row by row."""
