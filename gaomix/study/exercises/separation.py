"""Exercises on separation."""

from gaomix.study.exercises.grading import Exercise

EXERCISES: dict[str, Exercise] = {}
