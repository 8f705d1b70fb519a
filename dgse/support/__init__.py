"""Plumbing that several packages share. It imports nothing else from dgse."""
