"""Decide what each column holds (numbers, dates or categories), and convert its cells."""
