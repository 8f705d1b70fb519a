"""What to run: datasets, splits, methods, scores and cells, checked before anything is trained."""
