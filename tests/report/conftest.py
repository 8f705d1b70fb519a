import warnings

import numpy as np
import pandas as pd
import pytest

from dgse.data import Table
from dgse.model import choose_model


@pytest.fixture(scope="package")
def chosen(tmp_path_factory):
    """The folder of a choice of two columns among four, and the choice."""
    generator, folder = np.random.default_rng(0), tmp_path_factory.mktemp("choice")
    kinds = np.arange(150) % 3
    columns = [
        "重さ",
        "width_of_the_sample_as_measured_on_arrival",
        "width_of_the_sample_as_measured_later",
        "noise",
    ]
    X = pd.DataFrame(generator.normal(size=(150, 4)) + np.outer(kinds, [1.5, 1.5, 1.5, 0]), columns=columns)
    table = Table("fruit", X, np.array(["りんご", "<b>pear</b>", "a plum that is not yet ripe"])[kinds])
    with warnings.catch_warnings(action="ignore"):
        return folder, choose_model(
            table, methods=["nb", "logistic"], k=2, folds=2, repeats=1, out=folder, workers=0, progress=False
        )


@pytest.fixture(scope="package")
def choice(chosen):
    return chosen[1]
