"""The chip as a picture that is also its editor."""
