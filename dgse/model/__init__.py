"""Train one method on a whole table, save it, and predict new rows."""

from dgse.model.fitting import fit_model
from dgse.model.model import Model, load_model

__all__ = ["Model", "fit_model", "load_model"]
