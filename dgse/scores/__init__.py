"""Scores of held-out predictions, with their baselines, intervals and tests."""
