"""Base learners: the compiled perceptron, and others by name."""

from dgse.learners.mlp.classifier import TanhMLPClassifier

__all__ = ["TanhMLPClassifier"]
