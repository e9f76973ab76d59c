"""Parts, their settings, the rules of composition, energy and area."""
