"""Time `read_table` against plain `pandas.read_csv` on 1,000,000 rows of 20 columns.

Exits 1 if it takes more than twice as long on any file. Times are CPU seconds, the best of the repeats.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row

from dgse.data import read_table

TARGET_RATIO = 2.0
BLOCK_ROWS = 50_000
REPEATS = 3


def blocks() -> Iterator[tuple[str, pd.DataFrame, dict[str, str]]]:
    """Yield a description, a block of rows, and the options that pandas needs to write and read it."""
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(BLOCK_ROWS, 19)).round(5)).add_prefix("f")
    labels = {"class": rng.choice([f"class {i}" for i in range(10)], BLOCK_ROWS)}
    yield "19 numeric columns and a label", numbers.assign(**labels), {}
    words = {f"f{i}": rng.choice(["red", "green", "dark blue"], BLOCK_ROWS) for i in range(4)}
    mixed = numbers.assign(**words).mask(rng.random(numbers.shape) < 0.02).assign(**labels)
    yield "4 of them text, 2% blank", mixed, {}
    yield "the same with semicolons and decimal commas", mixed, {"sep": ";", "decimal": ","}


def cpu_seconds(read: Callable[[], object]) -> float:
    start = time.process_time()
    read()
    return time.process_time() - start


def main() -> None:
    print_header("File", "`pandas.read_csv`, s", "`read_table`, s", "Ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for description, block, options in blocks():
            header, rows = block.to_csv(index=False, **options).split("\n", 1)
            path.write_text(f"{header}\n{rows * (1_000_000 // BLOCK_ROWS)}", newline="")
            readers = partial(pd.read_csv, path, **options), partial(read_table, path)
            theirs, ours = np.min([[cpu_seconds(read) for read in readers] for _ in range(REPEATS)], axis=0)
            ratios.append(ours / theirs)
            print_row(description, f"{theirs:.2f}", f"{ours:.2f}", f"{ratios[-1]:.2f}")
    finish({f"at most {TARGET_RATIO} times as long as pandas": max(ratios) <= TARGET_RATIO})


if __name__ == "__main__":
    main()
