"""Tables, significance tests, plots and a verdict, from the results grid of a sweep."""

from dgse.report.page import write_report
from dgse.report.plots.classes import plot_code_matrix, plot_confusion, plot_dendrogram
from dgse.report.plots.comparisons import plot_critical_difference, plot_gain
from dgse.report.plots.curves import plot_k_curves, plot_size_curves
from dgse.report.statistics.comparison import FriedmanResult
from dgse.report.tables.export import export_tables, format_table
from dgse.report.tables.frames import (
    corrected_t_tests,
    friedman_test,
    score_table,
    verdict,
    wilcoxon_tests,
    win_tie_loss,
)
from dgse.report.terminal import summary

__all__ = [
    "FriedmanResult",
    "corrected_t_tests",
    "export_tables",
    "format_table",
    "friedman_test",
    "plot_code_matrix",
    "plot_confusion",
    "plot_critical_difference",
    "plot_dendrogram",
    "plot_gain",
    "plot_k_curves",
    "plot_size_curves",
    "score_table",
    "summary",
    "verdict",
    "wilcoxon_tests",
    "win_tie_loss",
    "write_report",
]
