"""Score predictions of held-out rows, with intervals."""
