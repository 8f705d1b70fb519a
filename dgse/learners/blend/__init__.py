"""Blends of experts, weighted on held-out rows."""
