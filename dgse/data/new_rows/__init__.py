"""Read rows to predict as a model's training table was read. Nothing here imports scikit-learn."""

from dgse.data.new_rows.reader import NewRows, RowReader, TypedBatch

__all__ = ["NewRows", "RowReader", "TypedBatch"]
