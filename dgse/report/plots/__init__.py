"""Plots. A `plot_` function takes a grid; a `draw_` function takes axes and plain data."""
