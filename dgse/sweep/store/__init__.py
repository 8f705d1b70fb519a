"""The results folder: the SQLite store, the grid that is built from it, and its netCDF file."""
