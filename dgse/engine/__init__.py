"""Where tasks run: on Dask or on threads. No other package knows Dask."""
