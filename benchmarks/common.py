"""What the benchmarks share: Markdown tables, targets, timed processes, and a cluster on loopback."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from dgse.sweep.presets import PRESETS

PAPER_DATASETS = PRESETS["subclass-paper"].datasets


def data_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", help="folder of the papers' datasets (default: DGSE_DATA_DIR)")
    return parser


def data_dir_argument(description):
    return data_parser(description).parse_args().data_dir


def run_parts(parser, *parts):
    """Call the parts that the command line names, or else all. Each may return its targets for `finish`."""
    named = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(named)} (default: all)")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(named):
        parser.error(f"unknown part {unknown.pop()!r}")
    targets = {}
    for name in arguments.parts or named:
        targets |= named[name](arguments) or {}
    finish(targets)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def print_frame(corner, frame, style):
    print_header(corner, *frame.columns)
    for label, row in frame.iterrows():
        print_row(label, *(format(value, style) for value in row))


def finish(targets):
    """Exit with status 1, naming them, if any of the targets is missed."""
    missed = [target for target, met in targets.items() if not met]
    if missed:
        sys.exit("Missed: " + "; ".join(missed))


def time_python(*arguments):
    """The wall time and the output of a whole Python process."""
    started = time.perf_counter()
    environment = os.environ | {"PYTHONWARNINGS": "ignore"}
    run = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return time.perf_counter() - started, run.stdout


@contextmanager
def warm_cluster(n_workers, threads_per_worker=1):
    """A client of the command line's own local cluster, its workers past their imports."""
    from distributed import Client

    from dgse.engine.local import local_cluster
    from dgse.sweep import sweep_ensembles

    with local_cluster(n_workers, threads_per_worker) as cluster, Client(cluster) as client:
        sweep_ensembles(["iris"], ["ovo"], batch=1, client=client, progress=False)
        yield client
