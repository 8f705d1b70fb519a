"""The member for a pair of classes: a blend of experts, weighted on held-out rows."""
