"""Tables: as DataFrames, as text for the terminal and the page, and as files."""
