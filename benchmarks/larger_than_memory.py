"""A Parquet folder that is larger than two 1.2 GB workers: fit, predict and choose, beside `lightgbm.dask`.

It needs Linux and about 12 GB of disk. The part "s3" needs the tests' S3 server, SeaweedFS's `weed`.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from common import finish, print_header, print_row
from distributed import Client

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.clusters import Processes

N_CLASSES, N_CLUSTERS, N_CAUSES, N_FEATURES = 20, 100, 8, 40
N_FILES, N_NEW_ROWS, LIMIT_MB = 10, 100_000, 1200
MB_PER_KIB = 1.024e-3
PARTS = ("fit", "kill", "one-worker", "choose", "s3", "lightgbm")
# LightGBM is given this long to finish, or to notice that it has lost a worker.
LIGHTGBM_SECONDS = 120


def make_rows(classes, seed):
    """Each class is many clusters in a few causes. Other features mix those with noise, or are noise."""
    world, generator = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres = world.normal(size=(N_CLASSES, N_CLUSTERS, N_CAUSES))
    causes = centres[classes, generator.integers(N_CLUSTERS, size=len(classes))]
    causes += generator.normal(scale=0.25, size=causes.shape)
    X = generator.normal(size=(len(classes), N_FEATURES))
    X[:, :N_CAUSES] = causes
    X[:, N_CAUSES : 2 * N_CAUSES] += causes @ world.normal(size=(N_CAUSES, N_CAUSES))
    return pd.DataFrame(X).add_prefix("x").assign(kind=[f"class {number:02}" for number in classes])


def write_tables(root, n_rows):
    for size in n_rows // 10, n_rows:
        (folder := root / str(size)).mkdir(exist_ok=True)
        for part, rows in enumerate(np.array_split(np.arange(size), N_FILES)):
            if not (path := folder / f"part-{part}.parquet").exists():
                make_rows(rows * N_CLASSES // size, part).to_parquet(path, index=False)
    (folder := root / "unsorted").mkdir(exist_ok=True)  # LightGBM needs every class on every worker
    for part, rows in enumerate(np.array_split(np.arange(n_rows // 10), N_FILES)):
        make_rows(rows % N_CLASSES, part).to_parquet(folder / f"part-{part}.parquet", index=False)
    make_rows(np.arange(N_NEW_ROWS) % N_CLASSES, N_FILES).to_parquet(root / "new.parquet", index=False)


class Run(NamedTuple):
    seconds: float
    worker_mb: float
    client_mb: float
    output: str


@contextmanager
def limited_cluster(root, n_workers):
    with tempfile.TemporaryDirectory(dir=root) as folder, Processes(folder) as processes:
        address = processes.scheduler().address
        for _ in range(n_workers):
            processes.worker(address, "--memory-limit", f"{LIMIT_MB}MB", nanny=True)
        with Client(address) as client:
            client.wait_for_workers(n_workers)
            yield processes, client


def run(root, *arguments, n_workers=2, kill_after=None, patience=None):
    """A command against a new cluster, one of whose workers may be killed on the way."""
    with limited_cluster(root, n_workers) as (processes, client):
        victim = psutil.Process(min(client.run(os.getpid).values()))
        began = time.perf_counter()
        process = processes.python(*arguments, "--scheduler", client.scheduler.address)
        events = [(kill_after, victim.kill), (patience, process.kill)]
        timers = [threading.Timer(delay, action) for delay, action in events if delay]
        for timer in timers:
            timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        for timer in timers:
            timer.cancel()
        if patience:
            ending = "no answer" if seconds >= patience else process.output().strip().splitlines()[-1]
            return Run(seconds, np.nan, usage.ru_maxrss * MB_PER_KIB, ending)
        if process.returncode:
            sys.exit(process.output())
        restarts = sum(p.output().count("Restarting worker") for p in processes.started)
        assert restarts == bool(kill_after), f"workers were restarted {restarts} times"
        peak = max(each.ru_maxrss for each in client.run(resource.getrusage, resource.RUSAGE_SELF).values())
        return Run(seconds, peak * MB_PER_KIB, usage.ru_maxrss * MB_PER_KIB, process.output())


def show(what, n_rows, found, result):
    memory = ("-" if np.isnan(mb) else f"{mb:,.0f}" for mb in (found.worker_mb, found.client_mb))
    print_row(what, f"{n_rows:,}", f"{found.seconds:.0f}", *memory, result)


def accuracy_of(model, root):
    answers = root / "answers.parquet"
    command = "-m", "dgse", "predict", model, root / "new.parquet", "--out", answers, "--force"
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    truth = pd.read_parquet(root / "new.parquet", columns=["kind"])["kind"]
    return (pd.read_parquet(answers, columns=["prediction"])["prediction"] == truth).mean()


def arrays_of(model):
    with zipfile.ZipFile(model) as archive:
        return [(item.filename, item.CRC) for item in archive.infolist() if item.filename.endswith(".npy")]


def fit(root, n_rows, name, **options):
    model = root / f"{name}-{n_rows}.dgse"
    found = run(root, "-m", "dgse", "fit", root / str(n_rows), "--model", model, **options)
    show(name, n_rows, found, f"{accuracy_of(model, root):.2%}, {model.stat().st_size / 1e6:.0f} MB")
    return found, arrays_of(model)


def fit_and_predict(root, n_rows, parts):
    (small, _), (large, arrays) = fit(root, n_rows // 10, "fit"), fit(root, n_rows, "fit")
    with tempfile.TemporaryDirectory(dir=root) as out:
        arguments = root / f"fit-{n_rows}.dgse", root / str(n_rows), "--out", f"{out}/predictions"
        predicted = run(root, "-m", "dgse", "predict", *arguments)
    show("predict", n_rows, predicted, "")
    targets = {
        "the client stays within the limit": max(large.client_mb, predicted.client_mb) < LIMIT_MB,
        "ten times the rows take at most 12 times the time": large.seconds <= 12 * small.seconds,
        "and at most 1.3 times a worker's memory": large.worker_mb <= 1.3 * small.worker_mb,
    }
    if "kill" in parts:
        _, after_kill = fit(root, n_rows, "fit with a worker killed", kill_after=large.seconds / 2)
        targets["the same model after a worker is killed"] = after_kill == arrays
    if "one-worker" in parts:
        alone, on_one = fit(root, n_rows, "fit on one worker", n_workers=1)
        targets["the same model on one worker"] = on_one == arrays
        targets["two workers are 1.7 times as fast as one"] = alone.seconds >= 1.7 * large.seconds
    return targets


def choose(root, n_rows, name, *table):
    with tempfile.TemporaryDirectory(dir=root) as out:
        found = run(root, "-m", "dgse", "choose", *table, "--out", out)
        _, low, high = json.loads(Path(out, "choice.json").read_bytes())["estimate"]
        accuracy = accuracy_of(Path(out, "model.dgse"), root)
    show(name, n_rows, found, f"{accuracy:.2%}; expected {low:.2%} to {high:.2%}")
    return {f"{name} ends within 15 minutes": found.seconds < 900, f"{name} holds": low <= accuracy <= high}


def upload(folder, options):
    import s3fs

    s3fs.S3FileSystem(**options).put(str(folder), "tables/large", recursive=True)


def elsewhere(function, *arguments):
    """The peak memory of a process that this one starts is never below this one's, which must stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def choose_from_s3(root, n_rows):
    from tests.object_store import start_s3

    with tempfile.TemporaryDirectory(dir=root) as folder, Processes(folder) as processes:
        options = start_s3(processes, megabytes=8192)
        elsewhere(upload, root / str(n_rows), options)
        os.environ["FSSPEC_S3"] = json.dumps(options)
        return choose(root, n_rows, "choose from S3", "s3://tables/large/")


def lightgbm_client(folder, address):
    import dask.dataframe as dd
    from lightgbm.dask import DaskLGBMClassifier

    with Client(address):
        # Left to Dask's optimiser, the labels would get other partitions than the features.
        table = dd.read_parquet(folder)
        table = dd.from_delayed(table.to_delayed(), meta=table.dtypes.to_dict(), verify_meta=False)
        labels = table["kind"].str[-2:].astype(int)
        model = DaskLGBMClassifier(n_estimators=20, min_child_weight=1, reg_lambda=1, verbose=-1)
        try:
            model.fit(table.drop(columns="kind"), labels)
        except Exception as error:
            sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())[:100]}")
    new = pd.read_parquet(Path(folder).parent / "new.parquet")
    print(f"{model.to_local().score(new.drop(columns='kind'), new['kind'].str[-2:].astype(int)):.2%}")


def lightgbm(root, n_rows):
    def attempt(name, folder, size, **options):
        found = run(root, __file__, "--lightgbm-on", root / folder, patience=LIGHTGBM_SECONDS, **options)
        show(name, size, found, found.output)
        return found.seconds

    seconds = attempt("lightgbm.dask, unsorted", "unsorted", n_rows // 10)
    attempt("the same with a worker killed", "unsorted", n_rows // 10, kill_after=seconds / 2)
    attempt("lightgbm.dask", str(n_rows), n_rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--folder", help="where to keep the tables between runs")
    for internal in "--lightgbm-on", "--scheduler", "--isolated":
        parser.add_argument(internal, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.lightgbm_on:
        return lightgbm_client(options.lightgbm_on, options.scheduler)
    if options.isolated:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return lightgbm(Path(options.isolated), options.rows)
    with tempfile.TemporaryDirectory() as scratch:
        root, targets = Path(options.folder or scratch).resolve(), {}
        n_rows, parts = options.rows, options.parts
        elsewhere(write_tables, root, n_rows)
        print_header("Run", "Rows", "Seconds", "A worker's peak, MB", "The client's, MB", "On new rows")
        if {"fit", "kill", "one-worker"} & set(parts):
            targets |= fit_and_predict(root, n_rows, parts)
        if "choose" in parts:
            targets |= choose(root, n_rows, "choose", root / str(n_rows))
        if "s3" in parts:
            targets |= choose_from_s3(root, n_rows)
        if "lightgbm" in parts:  # it listens on every interface, so it gets a network of its own
            inside = sys.executable, __file__, "--isolated", str(root), "--rows", str(n_rows)
            subprocess.run(["unshare", "--net", "--map-root-user", *inside], check=True)
    return finish(targets)


if __name__ == "__main__":
    main()
