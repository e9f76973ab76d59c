"""Transformers and their relatives, as sequences of layers built from mixers and feed-forwards."""
