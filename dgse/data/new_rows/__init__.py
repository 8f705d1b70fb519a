"""Read rows to predict as a model's training table was read. Nothing here imports scikit-learn."""

from dgse.data.new_rows.reader import Batch, NewRows, RowReader

__all__ = ["Batch", "NewRows", "RowReader"]
