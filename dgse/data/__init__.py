"""Tables: reading them from files or the catalog, and encoding them for a classifier."""

from dgse.data.catalog import load_dataset
from dgse.data.encoding import TableEncoder
from dgse.data.read import read_table
from dgse.data.table import Table

__all__ = ["Table", "TableEncoder", "load_dataset", "read_table"]
