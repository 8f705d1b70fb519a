"""What a task does, wherever it runs. Nothing here knows of Dask."""
