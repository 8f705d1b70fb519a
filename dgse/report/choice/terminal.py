"""A choice or an evaluation as plain text."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from dgse.report.choice import tables, words
from dgse.report.words.phrases import counted, printable

if TYPE_CHECKING:
    from dgse.model import Choice, Evaluation

WIDTH = 100


def choice_summary(choice: Choice) -> str:
    """Give the text that ``dgse choose`` prints.

    Parameters
    ----------
    choice : Choice
        From `dgse.model.choose_model`.

    Returns
    -------
    str

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> print(choice_summary(choose_model("wine")))  # doctest: +SKIP
    """
    cautions = f"Read the {counted(len(choice.findings), 'warning')} about the data before you rely on this."
    paragraphs = [
        _wrapped(words.headline(choice))
        + "\n"
        + _wrapped(*words.verdict(choice), *[cautions] * bool(choice.findings)),
        _aligned(tables.method_texts(choice), "Cross-validated"),
        _wrapped(words.why_chosen(choice), *map(printable, choice.notes), words.how_estimated(choice)),
        _wrapped(words.columns_that_matter(choice)),
        f"To predict: {printable(words.predict_command(choice))}" * (choice.model_path is not None),
    ]
    return "\n\n".join(filter(None, paragraphs))


def evaluation_summary(evaluation: Evaluation) -> str:
    """Give the text that ``dgse evaluate`` prints.

    Parameters
    ----------
    evaluation : Evaluation
        From `dgse.model.evaluate_model`.

    Returns
    -------
    str

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import evaluate_model, fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris.take(slice(0, None, 2)), "nb")
    >>> evaluation_summary(evaluate_model(model, iris.take(slice(1, None, 2)))).splitlines()[0]
    'Scored on 75 rows.'
    """
    groups = f" in {counted(evaluation.n_groups, 'group')}" if evaluation.n_groups else ""
    if evaluation.drift is None:
        drift = "Drift was not checked: this model keeps no summary of its training columns."
    elif evaluation.drift:
        lines = (f"  {printable(name)}: {printable(how)}" for name, how in evaluation.drift.items())
        drift = "\n".join(["Columns that have drifted since training:", *lines])
    else:
        drift = "No column differs clearly from training."
    return "\n\n".join(
        [
            f"Scored on {counted(evaluation.n_rows, 'row')}{groups}.",
            _aligned(tables.score_texts(evaluation), ""),
            _aligned(tables.class_texts(evaluation), "Class"),
            drift,
        ]
    )


def _wrapped(*sentences: str) -> str:
    return textwrap.fill(" ".join(sentences), WIDTH, break_long_words=False, break_on_hyphens=False)


def _aligned(texts: pd.DataFrame, corner: str) -> str:
    rows = [[corner, *texts.columns], *([name, *cells] for name, *cells in texts.itertuples(name=None))]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip() for name, *cells in rows
    )
