"""StableHLO text, as JAX and PyTorch/XLA print it, read without them."""
