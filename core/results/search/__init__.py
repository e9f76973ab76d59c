"""The search for the best split."""
