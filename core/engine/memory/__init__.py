"""What bytes do on their way between a core and a tensor, and caches followed exactly."""
