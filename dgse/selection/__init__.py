"""Feature selection by clustering columns with Partitioning Around Medoids."""

from dgse.selection.selector import PAMSelector

__all__ = ["PAMSelector"]
