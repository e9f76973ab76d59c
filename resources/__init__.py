"""Icons, themes, desktop and installer files."""
