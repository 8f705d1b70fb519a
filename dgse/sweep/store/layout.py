"""The names in a grid, and what every grid has in common, whichever release wrote it."""

import re
from typing import Any

import numpy as np

FORMAT_VERSION = 2
CONFIDENCE_BINS = 10
BUILT_IN_SCORES = {
    "accuracy": {"greater_is_better": 1, "percent": 1},
    "balanced_accuracy": {"greater_is_better": 1, "percent": 1},
    "f1_macro": {"greater_is_better": 1, "percent": 1},
    "log_loss": {"greater_is_better": 0, "percent": 0},
    "calibration_error": {"greater_is_better": 0, "percent": 1},
}
# Their length varies from grid to grid, and xarray can pad only an axis that has a coordinate.
NUMBERED_AXES = ("true_class", "predicted_class", "member", "merge", "feature", "test_row")
RESERVED_NAMES = re.compile(
    rf"{'|'.join([*BUILT_IN_SCORES, *NUMBERED_AXES])}|dataset|method_name|k|fold|repeat|ensemble_size"
    r"|n_(members|rows|features|classes|train|test|fits|selected)|fit_seconds|chosen_params|split_id|audit"
    r"|confusion|calibration|confidence_bin|code_matrix|class_(label|linkage)|selected|feature_name|stability"
    r"|stand_ins|feature_cluster|cluster_correlation|.*_(by_size|field)|status|error|row_(truth|group|prediction|loss)"
)


def k_axis(values: Any) -> np.ndarray:
    """Integers, or objects if "auto" is among them. netCDF holds those as text."""
    ks = [k if k == "auto" else int(k) for k in values]
    return np.array(ks, dtype=object if "auto" in ks else int)


def completed(grid: Any) -> Any:
    """Make a grid, of any format, one that joins with others and that xarray saves whole."""
    unnumbered = [axis for axis in NUMBERED_AXES if axis in grid.dims and axis not in grid.coords]
    grid = grid.drop_encoding().assign_coords({axis: range(grid.sizes[axis]) for axis in unnumbered})
    texts = {
        name: variable.astype(object)
        for name, variable in grid.variables.items()
        if variable.dtype.kind == "U"
    }
    grid = grid.assign_coords({name: texts.pop(name) for name in texts.keys() & grid.coords}).assign(texts)
    for name, variable in grid.variables.items():
        if variable.dtype.kind == "O":
            # As characters: xarray reloads other text at a fixed width, and later cuts longer names to it.
            variable.encoding = {"dtype": "S1"}
        variable.attrs = BUILT_IN_SCORES.get(name.removesuffix("_by_size"), {}) | variable.attrs
    return grid.assign_attrs(format_version=FORMAT_VERSION)
