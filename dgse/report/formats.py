"""Tables as CSV, Markdown and LaTeX, in which users' names stay text."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

from dgse.report.words.phrases import printable
from dgse.support.spreadsheets import inert

SUFFIXES = {"csv": "csv", "markdown": "md", "latex": "tex"}
# An underscore inside a word is no emphasis. A colon or www. would start links.
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
HTML_SYNTAX = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_SIGNS = ("pm", "leq", "geq", "neq", "approx", "infty")
LATEX_SYNTAX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    # A line break reads a following [ or * as its own argument.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
    | {char: f"$\\{name}$" for char, name in zip("±≤≥≠≈∞", _SIGNS, strict=True)}
)
# pdfLaTeX has Greek only in mathematics, which suits a letter that stands alone, as in a parameter's name.
GREEK_LETTER = re.compile("(?<![\u0370-\u03ff])[\u03b1-ξπρσ-ωΓΔΘΛΞΠΣΦΨΩ](?![\u0370-\u03ff])")


def format_table(table: pd.DataFrame | pd.Series, format: str, *, booktabs: bool = False) -> str:
    r"""Return a table, with its index, as CSV, Markdown or LaTeX.

    Parameters
    ----------
    table : pandas.DataFrame or pandas.Series
        Such as `score_table` returns.
    format : {"csv", "markdown", "latex"}
        CSV keeps every digit, and the others four significant ones.
    booktabs : bool, default=False
        Draw LaTeX's rules with the booktabs package. Otherwise the table needs no package.

    Returns
    -------
    str

    Examples
    --------
    >>> import pandas as pd
    >>> print(format_table(pd.DataFrame({"method": ["R&D"], "mean": [2 / 3]}), "latex"), end="")
    \begin{tabular}{lr}
    \hline
    method & mean \\
    \hline
    R\&D & 0.6667 \\
    \hline
    \end{tabular}
    """
    check_format(format)
    flat = flattened(table)
    if format == "csv":
        return _csv(flat)
    if format == "latex":
        return tabular(flat, latex_cells(flat), booktabs=booktabs)
    heading, *rows = (f"| {' | '.join(row)} |" for row in _escaped(flat, _markdown_text))
    rule = "|" + "".join("---:|" if right else ":---|" for right in _flush_right(flat))
    return "\n".join([heading, rule, *rows]) + "\n"


def check_format(format: str) -> None:
    if format not in SUFFIXES:
        raise ValueError(f"Unknown format {format!r}. Choose from: {', '.join(SUFFIXES)}.")


def flattened(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """Turn the index into columns, and give each column one name."""
    flat = pd.DataFrame(table)
    is_numbered = isinstance(flat.index, pd.RangeIndex) and flat.index.name is None
    flat = flat.reset_index(drop=is_numbered, allow_duplicates=True)
    flat.columns = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in flat.columns
    ]
    return flat


def tabular(flat: pd.DataFrame, cells: list[list[str]], *, booktabs: bool, n_footer_rows: int = 0) -> str:
    """Lay out a heading and rows that are already LaTeX, aligned as the values of `flat` call for."""
    top, middle, bottom = (r"\toprule", r"\midrule", r"\bottomrule") if booktabs else (r"\hline",) * 3
    heading, *rows = (" & ".join(row) + r" \\" for row in cells)
    if n_footer_rows:
        rows.insert(-n_footer_rows, middle)
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in _flush_right(flat)) + "}"
    return "\n".join([begin, top, heading, middle, *rows, bottom, r"\end{tabular}"]) + "\n"


def _flush_right(flat: pd.DataFrame) -> list[bool]:
    """Tell the columns of numbers, and of what stands in for them in the summary."""
    figure = re.compile(r"(-|< )?[\d. ±]*( to -?[\d.]+)?|n/a|not run|auto|(failed|pending) \d+/\d+")
    return [
        all(not isinstance(value, str) or figure.fullmatch(value) for value in column)
        for _, column in flat.items()
    ]


def _csv(flat: pd.DataFrame) -> str:
    safe = flat.map(lambda value: inert(value) if isinstance(value, str) else value)
    # With this line ending, a carriage return inside a name is quoted too.
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\r\n")


def _escaped(flat: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    def text(value: object) -> str:
        if pd.isna(value):
            return "n/a"
        if isinstance(value, float):
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return escape(printable(value))

    return [list(map(text, row)) for row in [flat.columns, *flat.itertuples(index=False)]]


def _markdown_text(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", text).translate(HTML_SYNTAX)


def latex_cells(flat: pd.DataFrame) -> list[list[str]]:
    """The heading and the rows, with true minus signs and powers of ten in the columns of numbers."""
    cells = _escaped(flat, _latex_text)
    for place in (place for place, is_number in enumerate(_flush_right(flat)) if is_number):
        for row in cells[1:]:
            row[place] = re.sub(r"e-0?(\d+)$", r"$\\times10^{-\1}$", re.sub("(?<!e)-", "$-$", row[place]))
    return cells


def _latex_text(text: str) -> str:
    return GREEK_LETTER.sub(_greek, re.sub("-(?=-)", "-{}", text.translate(LATEX_SYNTAX)))


def _greek(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.capitalize() if letter[0].isupper() else name}$"
