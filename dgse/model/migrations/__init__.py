"""Open model files of formats 1 and 2, which are pickles of classes as they once were.

Each module lists the names that such a file may hold. A name maps to today's class, if that still takes the
old attributes; to a function from the `Old` object to today's; or to `Old`, for an object that is only read.
"""
