"""The panel that says why the chip is not at its peak, and what would help."""
