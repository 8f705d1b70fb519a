"""The subclass ensemble whose code is learnt from the data."""
