"""The one selection whose features the terminal and the page list."""

from __future__ import annotations

import pandas as pd

from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.features import recommended_selection
from dgse.report.statistics.grid import at
from dgse.report.tables.features import kept_features
from dgse.report.words.phrases import printable

FEATURES_IN_VIEW = 20


def recommended_features(comparison: Comparison, dataset: str) -> tuple[str, pd.DataFrame] | None:
    """A caption, and texts by feature, most often kept first. None unless a selector has a score."""
    selection = recommended_selection(comparison.results, dataset, comparison.metric.name)
    if selection is None:
        return None
    method, k = selection
    kept = kept_features(at(comparison.results, dataset=dataset, method_name=method, k=k))
    texts = pd.DataFrame(
        {
            "folds": [f"{row.folds} of {row.n_folds}" for row in kept.itertuples()],
            "stand-ins (correlation)": list(map(printable, kept["stand_ins"])),
        },
        kept.index.get_level_values("feature").map(printable),
    )
    caption = f"Features that {printable(method)} kept at k = {k} on {printable(dataset)}"
    return (caption, texts.loc[:, (texts != "").any()]) if len(texts) else None
