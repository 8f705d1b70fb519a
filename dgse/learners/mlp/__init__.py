"""The compiled perceptron: its estimator, its feature scaling and its kernel."""
