"""Where tasks run: on Dask or on threads. No other package knows Dask.

A `Connection` opens a `Backend`: `threads`, or `cluster` on a scheduler that `dask_client` reaches or that
`local` starts, with `monitor` watching its workers. The `runner` drives jobs on a backend, and each task
runs in a `context`, with the user's modules that `own_code` sends. Dask is imported only when it is used,
since that takes about a second.
"""
