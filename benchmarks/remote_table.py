"""Peak memory of the client and of the scheduler as a Parquet folder grows, by who reads it."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row

N_FEATURES, ROWS_PER_FILE = 80, 100_000  # 64 MB of features in a file
MAX_GROWTH_MB = 150
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def write_table(folder, n_files):
    folder.mkdir()
    generator = np.random.default_rng(0)
    for part in range(n_files):
        labels = generator.integers(4, size=ROWS_PER_FILE)
        features = generator.normal(labels[:, None] / 8, size=(ROWS_PER_FILE, N_FEATURES))
        frame = pd.DataFrame(features).add_prefix("x").assign(kind=np.array(list("abcd"))[labels])
        frame.to_parquet(folder / f"part-{part}.parquet", index=False)


def peak_megabytes(process):
    """Wait for a process, and return its own peak."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(table, read_on):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = Path(folder, "scheduler.json")
        scheduler = start("dask", "scheduler", "--port", 0, "--scheduler-file", file, *LOOPBACK)
        start(
            "dask",
            "worker",
            "--scheduler-file",
            file,
            "--nthreads",
            1,
            "--no-nanny",
            "--memory-limit",
            0,
            *LOOPBACK,
        )
        options = "--methods", "nb", "--folds", 2, "--read-on", read_on, "--scheduler", file, "--out", folder
        client = start("dgse.sweep", table, *options)
        client_peak = peak_megabytes(client)
        assert client.returncode == 0
        os.kill(scheduler.pid, 9)
        return client_peak, peak_megabytes(scheduler)


def main():
    print_header("Read on", "Features, MB", "Client's peak, MB", "Scheduler's peak, MB")
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        for n_files in 1, 10:
            table = Path(folder, f"table-{n_files}")
            # Elsewhere, since the peak of a process that this one starts is never below this one's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_table, table, n_files).result()
            for read_on in "workers", "client":
                peaks[read_on, n_files] = measure(table, read_on)
                print_row(read_on, 64 * n_files, *(f"{peak:,.0f}" for peak in peaks[read_on, n_files]))
    growth = np.subtract(peaks["workers", 10], peaks["workers", 1])
    finish({f"growth under {MAX_GROWTH_MB} MB": growth.max() < MAX_GROWTH_MB})


if __name__ == "__main__":
    main()
