"""Small made-up tables, under the file names that the pages use."""

import numpy as np
import pandas as pd

N_ROWS = 120


def people(seed):
    rng = np.random.default_rng(seed)
    kind = rng.permutation(np.arange(N_ROWS) % 3)
    columns = {
        "age": rng.integers(20, 60, N_ROWS) + 8 * kind,
        "income": rng.normal(40 + 10 * (kind == 1), 5).round(1),
        "width": rng.normal(3 * kind).round(2),
        "height": rng.normal(3 * (kind == 2)).round(2),
        **{f"x{number}": rng.normal(kind / number).round(2) for number in range(1, 9)},
        "city": rng.choice(["Lima", "Oslo", "Pune"], N_ROWS),
        "label": np.array(["a", "b", "c"])[kind],
    }
    return pd.DataFrame(columns)


def requests(seed):
    rng = np.random.default_rng(seed)
    topics = {
        "billing": ["a charge on my invoice", "the refund for my payment", "the price on this bill"],
        "delivery": ["a parcel that is late", "the courier and my address", "tracking of the shipment"],
        "account": ["my forgotten password", "the login to my profile", "a locked user name"],
    }
    openings = ["Please help me with", "I have a question about", "Can you look into", "I am writing about"]
    endings = ["today", "as soon as you can", "before Friday", "once more", "if possible", "this week"]
    teams = rng.permutation(np.resize(list(topics), N_ROWS))
    texts = [" ".join(rng.choice(part) for part in (openings, topics[team], endings)) for team in teams]
    return pd.DataFrame({"message": texts, "channel": rng.choice(["mail", "chat"], N_ROWS), "team": teams})


def with_columns(table, label="label", **others):
    """The label stays last."""
    return table.drop(columns="label").assign(**others, **{label: table["label"]})


def tables():
    ids, subjects = [f"r{row}" for row in range(N_ROWS)], [f"s{row // 4}" for row in range(N_ROWS)]
    days, parts = pd.date_range("2024-01-01", periods=N_ROWS), np.repeat(["train", "test"], [92, 28])
    new = people(0).drop(columns="label").assign(id=ids)
    return {
        "new": new,
        "new-rows": new,
        "train": people(1),
        "test": people(2),
        "data": people(3),
        "later": people(4),
        "visits": with_columns(people(5), patient=subjects, date=days, split=parts),
        "plants": with_columns(people(6), "species", id=ids, site=subjects),
        "requests": requests(7),
        "new-requests": requests(8).drop(columns="team"),
    }


def write_tables(folder, page):
    """Write those that the page's text names. events/ and new-events/ are folders of Parquet files."""
    writers = {
        ".csv": pd.DataFrame.to_csv,
        ".tsv": lambda table, path, index: table.to_csv(path, sep="\t", index=index),
        ".parquet": pd.DataFrame.to_parquet,
        ".xlsx": pd.DataFrame.to_excel,
    }
    for stem, table in tables().items():
        for suffix, write in writers.items():
            if stem + suffix in page:
                write(table, folder / (stem + suffix), index=False)
    if "events/" in page:
        for name, table in {"events": people(9), "new-events": people(10).drop(columns="label")}.items():
            (folder / name).mkdir()
            for number, part in table.groupby(table.index // 40):
                part.to_parquet(folder / name / f"part-{number}.parquet", index=False)
