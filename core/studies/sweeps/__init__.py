"""Many designs, from a grid or a search."""
