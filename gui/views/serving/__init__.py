"""The Serving tab."""
