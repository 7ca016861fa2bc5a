"""Scores a model on data tasks by the data that it delivers. See docs/evaluation.md."""
