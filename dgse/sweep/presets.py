"""The two papers' experiments, and the accuracies that they print."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

# Bagheri, Gao and Escalera, Tables V and III.
SUBCLASS_METHODS = (
    "single",
    "bagging",
    "rsm",
    "adaboost",
    "subclass_equidistant",
    "subclass_distance",
    "subclass_mi",
)
SUBCLASS_FIGURES = {
    "abalone": (66.10, 67.25, 65.57, 66.12, 66.41, 65.62, 65.31),
    "cleafs": (75.03, 75.46, 78.13, 69.45, 75.08, 78.53, 79.18),
    "cmc": (52.34, 55.46, 52.20, 53.02, 53.56, 50.58, 50.92),
    "derm": (94.53, 97.16, 97.37, 97.43, 97.55, 95.37, 94.92),
    "ecoli": (84.72, 87.21, 84.40, 81.76, 86.56, 84.67, 85.28),
    "glass": (62.94, 67.75, 68.16, 67.84, 68.08, 64.66, 65.05),
    "mfeat-fou": (76.80, 81.75, 81.05, 81.90, 84.25, 79.65, 80.20),
    "mfeat-pix": (81.75, 92.80, 95.40, 92.55, 96.45, 92.05, 92.35),
    "pendigits": (92.11, 96.19, 91.31, 99.02, 99.38, 96.85, 96.78),
    "sat": (86.70, 87.33, 87.75, 88.31, 88.90, 87.32, 87.10),
    "semeion": (65.08, 85.96, 90.91, 85.14, 92.48, 79.75, 81.32),
    "vowel": (65.62, 81.70, 75.92, 94.36, 97.88, 84.59, 85.07),
    "waveforms": (85.34, 85.92, 86.00, 84.50, 84.72, 85.44, 85.32),
    "wine": (94.86, 97.76, 98.21, 97.32, 96.53, 95.19, 95.72),
    "yeast": (56.23, 58.65, 54.68, 59.66, 60.40, 56.90, 58.05),
}

# Ismi and Murinto, Tables 1 to 3. The copy of Table 1 at hand stops at k = 250.
PAM_KS = (50, 60, 70, 80, 90, 100, 150, 200, 250, 300)
PAM_FIGURES = {
    "har": (86.80, 87.01, 87.13, 87.41, 86.58, 87.78, 87.51, 87.71, 87.11),
    "mfeat": (91.80, 92.45, 92.25, 92.30, 92.10, 92.70, 91.90, 93.95, 93.90, 93.85),
}
ALL_FEATURES_FIGURES = {"har": 76.77, "mfeat": 95.35}


@dataclass(frozen=True)
class Preset:
    kind: Literal["ensembles", "features"]
    datasets: tuple[str, ...]
    methods: tuple[str, ...]
    k: tuple[int, ...] | None = None
    note: str = ""


PRESETS = {
    "subclass-paper": Preset(
        "ensembles",
        tuple(name for name in SUBCLASS_FIGURES if name != "cleafs"),
        SUBCLASS_METHODS,
        note="The paper's fifteenth dataset, Cleafs, has no public copy and is left out.",
    ),
    "pam-paper": Preset(
        "features", tuple(PAM_FIGURES), ("pam_raw", "pam", "pam_relevance", "anova", "random", "all"), PAM_KS
    ),
}


def compare_with_paper(results: "xr.Dataset") -> "pd.DataFrame":
    """Set a sweep's accuracies beside those that the papers print, matched by dataset and method name.

    Parameters
    ----------
    results : xarray.Dataset
        From `run_preset`, or any sweep that uses the papers' datasets and methods.

    Returns
    -------
    pandas.DataFrame
        Columns ``dgse``, ``paper`` and ``difference``, in percent, indexed by dataset, method name and,
        for a feature sweep, k. ``dgse`` is NaN where a fold failed or is still to come.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles(["wine"], ["subclass_equidistant"], progress=False)
    >>> compare_with_paper(results)["paper"].tolist()
    [96.53]
    """
    applies = results["status"] != "skipped"
    total = results["accuracy"].where(applies, 0).sum("fold", skipna=False)
    table = (100 * total / applies.sum("fold")).to_dataframe("dgse")
    figures = _printed_figures(results.attrs["kind"])
    table["paper"] = [figures.get(place, figures.get(place[:2], float("nan"))) for place in table.index]
    table["difference"] = table["dgse"] - table["paper"]
    return table.dropna(subset="paper")


def _printed_figures(kind: str) -> dict[tuple[object, ...], float]:
    figures: dict[tuple[object, ...], float] = {}
    if kind == "ensembles":
        for dataset, row in SUBCLASS_FIGURES.items():
            figures |= {
                (dataset, method): figure for method, figure in zip(SUBCLASS_METHODS, row, strict=True)
            }
    else:
        for dataset, column in PAM_FIGURES.items():
            figures |= {(dataset, "pam_raw", k): figure for k, figure in zip(PAM_KS, column, strict=False)}
            figures[dataset, "all"] = ALL_FEATURES_FIGURES[dataset]
    return figures
