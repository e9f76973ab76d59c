"""Guided lessons: the browser, the side panel, their animations and the glossary."""
