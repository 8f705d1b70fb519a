"""The audit's CPU time on a table with several faults, beside pandas' time to read that table as CSV."""

import argparse
import io
import time

import numpy as np
import pandas as pd

from dgse.data import Table
from dgse.data.audit import audit


def visits(n_rows: int) -> pd.DataFrame:
    """Five visits a patient, with an id, a date, a code for missing values, and a tenth of them twice."""
    rng = np.random.default_rng(0)
    n_visits = n_rows * 10 // 11
    patients = np.arange(n_visits) // 5
    measured = rng.normal(size=(n_visits, 10))[patients] + rng.normal(size=(n_visits, 10)) / 5
    frame = pd.DataFrame(measured.round(3)).add_prefix("x")
    frame = frame.assign(
        age=np.where(rng.random(n_visits) < 0.05, -999, rng.integers(18, 90, n_visits)),
        town=np.char.add("t", rng.integers(50, size=n_visits).astype(str)),
        date=pd.to_datetime(rng.integers(18_000, 20_000, n_visits), unit="D"),
        label=rng.integers(3, size=n_visits)[patients],
    ).iloc[np.arange(n_rows) % n_visits]
    frame.insert(0, "id", [f"{patient}_{row}" for row, patient in enumerate(np.resize(patients, n_rows))])
    return frame.reset_index(drop=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    for n_rows in parser.parse_args().rows:
        frame = visits(n_rows)
        table, text = Table.from_frame(frame), io.StringIO(frame.to_csv(index=False))
        start = time.process_time()
        pd.read_csv(text)
        middle = time.process_time()
        findings = audit(table).findings
        seconds = time.process_time() - middle
        done = ", ".join(f"{finding.kind} {finding.action}" for finding in findings)
        print(f"{n_rows:,} rows: {seconds:.2f} s, {seconds / (middle - start):.1f} times read_csv ({done})")


if __name__ == "__main__":
    main()
