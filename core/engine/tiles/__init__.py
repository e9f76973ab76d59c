"""Products, attention and vector work, stepped tile by tile."""
