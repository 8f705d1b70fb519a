"""How well, and at what cost, subclass_auto learns text.

    python benchmarks/text.py --data-dir FOLDER [accuracy] [encoder] [mixed] [scaling] [abstention]

FOLDER holds banking77.csv.gz and clinc150.csv.gz, with the columns part (train or test), text and class, and
clinc150-other.csv.gz, whose requests belong to no class. It exits 1 if a target is missed.
"""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np
import pandas as pd
from common import data_parser, print_header, print_row, run_parts
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from dgse.model import choose_model, fit_model

ENCODER = "Xenova/all-MiniLM-L6-v2"
TARGETS = {"banking77": (91.6, 94.0), "clinc150": (92.4, 95.6)}  # without the encoder, and with it
PRECISION = 0.97


def published_split(arguments, name):
    frame = pd.read_csv(Path(arguments.data_dir, f"{name}.csv.gz"))
    return [frame.loc[frame["part"] == part, ["text", "class"]] for part in ("train", "test")]


def fit(train, method="subclass_auto", **options):
    return fit_model(train, method, target="class", workers=0, **options)


def percent_right(predicted, test):
    return 100 * np.mean(predicted == test["class"])


def timed(predict, test):
    began = time.process_time()
    return percent_right(predict(), test), time.process_time() - began


def accuracy(arguments):
    """Each time is of a fit and of the predictions for the test rows."""
    print_header("Table", "TF-IDF and LinearSVC", "CPU s", "subclass_auto", "CPU s", "Ratio")
    fit(published_split(arguments, "banking77")[0][:400])  # past the imports and compilation
    targets = {}
    for name, (least, _) in TARGETS.items():
        train, test = published_split(arguments, name)
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        peer = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
        theirs = timed(lambda: peer.fit(train["text"], train["class"]).predict(test["text"]), test)  # noqa: B023
        ours = timed(lambda: fit(train).predict(test), test)  # noqa: B023
        ratio = ours[1] / theirs[1]
        print_row(name, *(f"{value:.2f}" for value in (*theirs, *ours, ratio)))
        targets |= {f"{least}% on {name}": ours[0] >= least, f"3 times the peer's CPU on {name}": ratio <= 3}
    return targets


def encoder(arguments):
    print_header("Table", f"subclass_auto with {ENCODER}")
    targets = {}
    for name, (_, least) in TARGETS.items():
        train, test = published_split(arguments, name)
        right = percent_right(fit(train, text_encoder=ENCODER).predict(test), test)
        print_row(name, f"{right:.2f}")
        targets[f"{least}% on {name} with the encoder"] = right >= least
    return targets


def mixed_tables(arguments):
    """Each digit stands for one of banking77's intents. A row has some of its pixels, and a request."""
    generator, (pixels, digits) = np.random.default_rng(0), load_digits(return_X_y=True)
    requests = pd.concat(published_split(arguments, "banking77"))
    own = [group.tolist() for _, group in requests.groupby("class")["text"] if len(group) > 190][:10]
    texts = np.array([own[digit].pop(generator.integers(len(own[digit]))) for digit in digits], dtype=object)
    unrelated, pixels = requests["text"].sample(len(digits), random_state=0).to_numpy(), pixels[:, 18:46:3]
    for name, text, numbers in (
        ("Both tell", np.where(generator.random(len(digits)) < 0.6, texts, unrelated), pixels),
        ("The text is noise", unrelated, pixels),
        ("The numbers are noise", texts, generator.permutation(pixels)),
    ):
        frame = pd.DataFrame(numbers).add_prefix("pixel ").assign(text=text, **{"class": digits})
        yield name, frame.sample(frac=1, random_state=0)


def mixed(arguments):
    """Two folds of each table. The whole may trail the better kind by a standard error."""
    print_header("Table", "Method", "Text alone", "Numbers alone", "Both")
    targets = {}
    for name, frame in mixed_tables(arguments):
        folds = (frame[::2], frame[1::2]), (frame[1::2], frame[::2])
        kinds = ["text", "class"], frame.columns.drop("text"), frame.columns
        for method in "subclass_auto", "logistic":
            *alone, both = (
                np.mean([percent_right(fit(a[kept], method).predict(b), b) for a, b in folds])
                for kept in kinds
            )
            print_row(name, method, *(f"{value:.1f}" for value in (*alone, both)))
            error = np.sqrt(max(alone) * (100 - max(alone)) / len(frame))
            targets[f"{method} no worse for both kinds where {name.lower()}"] = both >= max(alone) - error
    return targets


def measure_fit(requests, n_rows, n_joined):
    """CPU seconds and added megabytes, on texts that join some requests. The first gives the class."""
    generator = np.random.default_rng(0)
    first = requests.iloc[generator.integers(len(requests), size=n_rows)]
    others = generator.choice(requests["text"].to_numpy(), (n_joined - 1, n_rows))
    frame = first.assign(text=[" ".join(parts) for parts in zip(first["text"], *others, strict=True)])
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        fit(frame[:100].assign(text=first["text"][:100].to_numpy()))
        began, before = time.process_time(), getrusage(RUSAGE_SELF).ru_maxrss
        fit(frame).predict(frame)
    return time.process_time() - began, (getrusage(RUSAGE_SELF).ru_maxrss - before) / 1024


def scaling(arguments):
    """Each fit has a process of its own. A spawned one would inherit this one's peak of memory."""
    requests = published_split(arguments, "clinc150")[0]
    requests = requests[requests["class"].isin(requests["class"].unique()[:20])]
    print_header("Rows", "Requests in a text", "CPU s", "Added MB")
    costs = []
    for n_rows, n_joined in (5_000, 3), (50_000, 3), (5_000, 30):
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            costs.append(process.submit(measure_fit, requests, n_rows, n_joined).result())
        print_row(f"{n_rows:,}", n_joined, f"{costs[-1][0]:.1f}", f"{costs[-1][1]:.0f}")
    seconds, memory = (np.array(costs[1:]) / costs[0]).max(axis=0)
    return {"12 times the time for 10 times the text": seconds <= 12, "memory in proportion": memory <= 10}


def abstention(arguments):
    train, test = published_split(arguments, "clinc150")
    model = choose_model(train, "class", methods=["subclass_auto"], folds=3, workers=0, progress=False).model
    other = pd.read_csv(Path(arguments.data_dir, "clinc150-other.csv.gz"))
    print_header(f"Requests, at precision={PRECISION}", "Abstains on, %", "Answers that are right, %")
    for name, rows in ("clinc150's test part", test), ("clinc150-other", other):
        answers = model.predict(rows[["text"]], precision=PRECISION)
        given = pd.notna(answers)
        right = f"{percent_right(answers[given], rows[given]):.1f}" if rows is test else ""
        print_row(name, f"{100 * np.mean(~given):.1f}", right)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        run_parts(data_parser(__doc__), accuracy, encoder, mixed, scaling, abstention)
