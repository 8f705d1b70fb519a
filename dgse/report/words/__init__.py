"""The sentences of the verdict."""
