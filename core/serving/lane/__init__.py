"""One lane of a deployment: its scheduler, and the time and power of its steps."""
