"""The `chipsandbox` command."""
