import pandas as pd
import pytest

from dgse.data import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.fixture(scope="session")
def read_cells(tmp_path_factory):
    """Write cells as the column ``v`` of a file, and give the column as it is read."""
    path = tmp_path_factory.mktemp("cells") / "t.csv"

    def read_cells(cells, sep=",", **options):
        labels = [["u", "w"][row % 2] for row in range(len(cells))]
        pd.DataFrame({"v": list(cells), "y": labels}).to_csv(path, index=False, sep=sep)
        return read_table(path, header=True, **options).X["v"]

    return read_cells
