"""The edits that the canvas offers, and the gestures that make them."""
