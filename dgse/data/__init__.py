"""Tables: reading them from files or the catalog, and encoding them for a classifier."""

from typing import TYPE_CHECKING

from dgse.support.lazy import lazy_exports

if TYPE_CHECKING:
    from dgse.data.catalog import load_dataset
    from dgse.data.encoding import TableEncoder
    from dgse.data.read import read_table
    from dgse.data.table import Table

__all__ = ["Table", "TableEncoder", "load_dataset", "read_table"]

# Reading rows to predict should not wait for scikit-learn.
__getattr__ = lazy_exports(
    __name__, {"Table": "table", "TableEncoder": "encoding", "load_dataset": "catalog", "read_table": "read"}
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
