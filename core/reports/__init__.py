"""Findings as tables, HTML, CSV and traces."""
