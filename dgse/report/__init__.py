"""Reports of a sweep, a choice and an evaluation: as text, as a page, and as tables and plots."""

from dgse.report.api import (
    choice_summary,
    evaluation_summary,
    summary,
    verdict,
    write_choice,
    write_evaluation,
    write_report,
)
from dgse.report.export import export_figures, export_tables
from dgse.report.files import check_replaceable, write_files
from dgse.report.formats import format_table
from dgse.report.frames import (
    chosen_params,
    corrected_t_tests,
    enough_features,
    friedman_test,
    kept_features,
    score_table,
    wilcoxon_tests,
    win_tie_loss,
)
from dgse.report.plots.classes import plot_calibration, plot_class_scores, plot_confused_pairs, plot_confusion
from dgse.report.plots.codes import plot_code_matrix, plot_dendrogram
from dgse.report.plots.comparisons import plot_critical_difference, plot_gain, plot_scores
from dgse.report.plots.curves import plot_feature_clusters, plot_k_curves, plot_size_curves
from dgse.report.statistics.comparison import FriedmanResult

__all__ = [
    "FriedmanResult",
    "check_replaceable",
    "choice_summary",
    "chosen_params",
    "corrected_t_tests",
    "enough_features",
    "evaluation_summary",
    "export_figures",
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
    "write_evaluation",
    "write_files",
    "write_report",
]
