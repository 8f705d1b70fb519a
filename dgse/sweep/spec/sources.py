"""A table that is still to be read, and who reads it."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

from dgse.data import Table
from dgse.data.locations import is_url
from dgse.data.source import names_a_file, open_table


@dataclass(frozen=True, repr=False)  # it may hold credentials, which Dask would log
class Source:
    location: str | os.PathLike[str]
    data_dir: Any
    read_options: dict[str, Any]
    is_for_workers: bool = False

    def open(self) -> Table:
        return open_table(self.location, data_dir=self.data_dir, **self.read_options)

    def placed(self, read_on: str | None, *, on_a_cluster: bool) -> Self:
        if read_on not in (None, "client", "workers"):
            raise ValueError(f"read_on must be 'client', 'workers' or None, got {read_on!r}.")
        if read_on == "client" or (read_on is None and not (on_a_cluster and is_url(self.location))):
            return self
        # A worker has another current folder, and might find another file of the same name in it.
        is_path = not is_url(self.location) and names_a_file(self.location)
        location = _absolute(self.location) if is_path else self.location
        return replace(
            self, location=location, data_dir=self.data_dir and _absolute(self.data_dir), is_for_workers=True
        )


def _absolute(path: Any) -> str:
    return os.path.abspath(os.path.expanduser(path))
