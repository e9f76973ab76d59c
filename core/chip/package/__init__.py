"""The package around the dies: whether it can be built, and what that costs."""
