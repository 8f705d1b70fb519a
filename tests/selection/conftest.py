import numpy as np
import pandas as pd
import pytest

from dgse.data import Table


@pytest.fixture(scope="session")
def survey():
    """`colour` and `size` tell the class. `shade` is `colour` in other words, and the rest is noise."""
    rng, y = np.random.default_rng(0), np.arange(360) % 3
    colour = np.where(rng.random(360) < 0.8, 2 * y + rng.integers(2, size=360), rng.integers(6, size=360))
    frame = pd.DataFrame(
        {
            "noise": np.where(rng.random(360) < 0.1, np.nan, rng.normal(size=360)),
            "colour": np.array(list("abcdef"))[colour],
            "size": (y == 1) * 1.5 + rng.normal(size=360),
            "shade": np.array(list("uvwxyz"))[colour],
            "town": [f"town {number}" for number in rng.integers(130, size=360)],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=360), "D"),
        }
    )
    return Table("survey", frame, y)
