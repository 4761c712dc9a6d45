"""Exercises on estimation."""

from gaomix.study.exercises.grading import Exercise

EXERCISES: dict[str, Exercise] = {}
