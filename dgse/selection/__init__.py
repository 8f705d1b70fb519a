"""Feature selection: by clustering the columns, by mRMR, and of whole columns with any selector."""

from dgse.selection.clusterers import ClusterSelector
from dgse.selection.columns import ColumnSelector
from dgse.selection.mrmr import MRMRSelector
from dgse.selection.selector import PAMSelector

__all__ = ["ClusterSelector", "ColumnSelector", "MRMRSelector", "PAMSelector"]
