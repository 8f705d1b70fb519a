"""The sentences of a sweep's verdict."""
