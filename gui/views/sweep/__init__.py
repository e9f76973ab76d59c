"""The Sweep view and its set-up."""
