"""The README's demo as a whole process: the first run, which compiles, and later ones."""

import os
import tempfile

from common import finish, print_header, print_row, time_python

MAX_SECONDS = 15


def run_demo():
    with tempfile.TemporaryDirectory() as out:
        return time_python("-m", "dgse.sweep", "--out", out)[0]


def main():
    print_header("The demo", "Seconds")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        print_row("First run, which compiles", f"{run_demo():.1f}")
        fastest, _, median, _, slowest = sorted(run_demo() for _ in range(5))
    print_row("Later runs: median of 5 (range)", f"{median:.1f} ({fastest:.1f} to {slowest:.1f})")
    finish({f"the demo in {MAX_SECONDS} s": median < MAX_SECONDS})


if __name__ == "__main__":
    main()
