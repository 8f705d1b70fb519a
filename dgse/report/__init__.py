"""Tables, significance tests, plots and a verdict, from the results grid of a sweep."""

from dgse.report.choice.page import write_choice
from dgse.report.choice.terminal import choice_summary, evaluation_summary
from dgse.report.overwriting import check_replaceable
from dgse.report.page import write_report
from dgse.report.plots.calibration import plot_calibration
from dgse.report.plots.classes import plot_class_scores, plot_confused_pairs, plot_confusion
from dgse.report.plots.codes import plot_code_matrix, plot_dendrogram
from dgse.report.plots.comparisons import plot_critical_difference, plot_gain
from dgse.report.plots.curves import plot_k_curves, plot_size_curves
from dgse.report.plots.features import plot_feature_clusters
from dgse.report.plots.intervals import plot_scores
from dgse.report.statistics.comparison import FriedmanResult
from dgse.report.tables.export import export_tables
from dgse.report.tables.features import enough_features, kept_features
from dgse.report.tables.formats import format_table
from dgse.report.tables.frames import (
    corrected_t_tests,
    friedman_test,
    score_table,
    verdict,
    wilcoxon_tests,
    win_tie_loss,
)
from dgse.report.tables.searches import chosen_params
from dgse.report.terminal import summary

__all__ = [
    "FriedmanResult",
    "check_replaceable",
    "choice_summary",
    "chosen_params",
    "corrected_t_tests",
    "enough_features",
    "evaluation_summary",
    "export_tables",
    "format_table",
    "friedman_test",
    "kept_features",
    "plot_calibration",
    "plot_class_scores",
    "plot_code_matrix",
    "plot_confused_pairs",
    "plot_confusion",
    "plot_critical_difference",
    "plot_dendrogram",
    "plot_feature_clusters",
    "plot_gain",
    "plot_k_curves",
    "plot_scores",
    "plot_size_curves",
    "score_table",
    "summary",
    "verdict",
    "wilcoxon_tests",
    "win_tie_loss",
    "write_choice",
    "write_report",
]
