"""Passes that turn the graph of a whole model into one chip's share of it."""
