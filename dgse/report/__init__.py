"""Tables, significance tests, plots and a verdict, from the results grid of a sweep."""

from dgse.report.class_plots import plot_code_matrix, plot_confusion, plot_dendrogram
from dgse.report.comparison_plots import plot_critical_difference, plot_gain
from dgse.report.comparisons import FriedmanResult
from dgse.report.curve_plots import plot_k_curves, plot_size_curves
from dgse.report.export import export_tables, format_table
from dgse.report.frames import (
    corrected_t_tests,
    friedman_test,
    score_table,
    verdict,
    wilcoxon_tests,
    win_tie_loss,
)
from dgse.report.page import write_report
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
