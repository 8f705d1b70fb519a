"""Time `read_table` against plain `pandas.read_csv` on a long table and on a wide one.

Exits 1 if it takes over twice as long on 1,000,000 rows of 20 columns, or over three times as long on 200
rows of 20,000. Times are CPU seconds, the best of the repeats.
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

TARGET_RATIO, WIDE_TARGET_RATIO = 2.0, 3.0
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


def ratio(description: str, path: Path, options: dict[str, str]) -> float:
    readers = partial(pd.read_csv, path, **options), partial(read_table, path)
    theirs, ours = np.min([[cpu_seconds(read) for read in readers] for _ in range(REPEATS)], axis=0)
    print_row(description, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}")
    return ours / theirs


def main() -> None:
    print_header("File", "`pandas.read_csv`, s", "`read_table`, s", "Ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for description, block, options in blocks():
            header, rows = block.to_csv(index=False, **options).split("\n", 1)
            path.write_text(f"{header}\n{rows * (1_000_000 // BLOCK_ROWS)}", newline="")
            ratios.append(ratio(description, path, options))
        wide = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 20_000)).round(3)).add_prefix("f")
        wide.assign(label=["u", "v"] * 100).to_csv(path, index=False)
        wide_ratio = ratio("200 rows of 20,000 numeric columns", path, {})
    finish(
        {
            f"at most {TARGET_RATIO} times as long as pandas": max(ratios) <= TARGET_RATIO,
            f"at most {WIDE_TARGET_RATIO} times as long on the wide table": wide_ratio <= WIDE_TARGET_RATIO,
        }
    )


if __name__ == "__main__":
    main()
