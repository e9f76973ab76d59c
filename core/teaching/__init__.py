"""Lessons: their files, figures, checks and ranking."""
