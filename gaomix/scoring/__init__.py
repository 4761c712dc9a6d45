"""Scores of separated speech and of speaker labels."""
