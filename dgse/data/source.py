"""Open what a user names as data: a file, or a dataset of the catalog."""

import os
from pathlib import Path
from typing import Any

from dgse.data.catalog import CATALOG_NAMES, is_catalog_name, load_dataset
from dgse.data.locations import is_url
from dgse.data.read import read_table
from dgse.data.table import Table

Source = str | os.PathLike[str]


def names_a_file(source: Source) -> bool:
    return not isinstance(source, str) or not is_catalog_name(source) or Path(source).is_file()


def check_options_apply(sources: list[str], read_options: dict[str, Any]) -> None:
    if read_options and not any(map(names_a_file, sources)):
        flags = ", ".join("--" + name.replace("_", "-") for name in read_options)
        raise ValueError(f"Only a file takes {flags}, and {sources[0]!r} is a catalog dataset.")


def open_table(source: Source, *, data_dir: Source | None = None, **read_options: Any) -> Table:
    if not names_a_file(source):
        return load_dataset(str(source), data_dir=data_dir)
    path = Path(os.path.expanduser(source))
    if not is_url(source) and not path.exists() and not path.suffix and len(path.parts) == 1:
        raise FileNotFoundError(
            f"{str(source)!r} is neither a file nor a dataset of the catalog: {', '.join(CATALOG_NAMES)} "
            "or openml:ID."
        )
    return read_table(source, **read_options)
