"""What is being edited and shown, and the worker that simulates it."""
