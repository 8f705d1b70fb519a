"""Measure how soon `dgse sweep` refuses files that would exhaust memory.

Exits 1 if any is not refused with status 2, within 2 GB and 20 CPU seconds. Python's start counts too.
"""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import openpyxl
from common import finish, print_header, print_row

MAX_GB, MAX_SECONDS = 2, 20


def write_files(folder: Path) -> Iterator[tuple[str, Path]]:
    pieces = {"one endless line": b"1", "short rows": b"1,u\n2,v\n", "long rows": b"1," * 999 + b"u\n"}
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        for description, piece in pieces.items():
            path = folder / f"table.csv.{suffix}"
            path.write_bytes(module.compress(piece * (10**6 // len(piece))) * 10_000)
            yield f"{suffix}: 10 GB of {description}", path
    path = folder / "table.svm"
    path.write_text("1 1:1\n2 2:1\n" * 20 + "1 100000:1\n")
    yield "LIBSVM: 41 rows, index 100,000", path
    for description, last_row in {"one stray cell": 1, "a stray cell in every row": 20_000}.items():
        book = openpyxl.Workbook()
        for row in range(1, 20_001):
            book.active.append([row / 7, "uv"[row % 2]] if row > last_row else {1: 0.5, 2: "u", 16_384: "x"})
        book.save(folder / "table.xlsx")
        yield f"xlsx: 20,000 rows, {description} in column XFD", folder / "table.xlsx"


def main() -> None:
    print_header("File", "Status", "CPU seconds", "Peak GB")
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        for description, path in write_files(Path(folder)):
            command = [sys.executable, "-m", "dgse", "sweep", str(path), "--out", f"{folder}/out"]
            child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            _, ending, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(ending)
            seconds, gb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6
            verdicts.append(child.returncode == 2 and seconds < MAX_SECONDS and gb < MAX_GB)
            print_row(description, str(child.returncode), f"{seconds:.1f}", f"{gb:.2f}")
    finish({f"refused within {MAX_GB} GB and {MAX_SECONDS} CPU seconds": all(verdicts)})


if __name__ == "__main__":
    main()
