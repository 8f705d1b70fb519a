"""Which tasks a cell or a fit is cut into, and how many go in one submission."""
