"""The panel that edits the selected part, or the chip's own settings."""
