"""From the copy that students get to the marks for what they hand in."""
