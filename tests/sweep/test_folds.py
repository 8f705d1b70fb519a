import numpy as np
import pandas as pd
import pytest

from dgse.sweep.work.folds import Fold


@pytest.mark.parametrize("names", [list("abcde"), [4, 3, 2, 1, 0]])
def test_plain_numbers_skip_the_encoder_to_the_same_effect(names):
    columns = [
        np.float32([0.1, 2, 3]),
        [1, 2, 3],
        [True, False, True],
        pd.array([4, 5, 6], dtype="Int64"),
        np.array([7, 8.5, 9], dtype=object),
    ]
    X = pd.DataFrame(dict(zip(names, columns, strict=True)))
    fold = Fold(X[:2], np.array(["p", "q"]), X[2:])
    quick, encoded = fold.as_floats(), fold.encoded(as_frames=False, whole_columns=False)
    np.testing.assert_array_equal(quick.X_train, encoded.X_train, strict=True)
    np.testing.assert_array_equal(quick.X_test, encoded.X_test, strict=True)
    assert quick.names == encoded.names
