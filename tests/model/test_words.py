"""Text in explanations, importance, feature selection and the report."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from dgse.cli.main import cli
from dgse.data.source import TableSource
from dgse.model import choose_model, fit_model, load_choice, load_model
from dgse.model.choosing.columns import telling_columns
from dgse.model.words import find_words, telling_words
from dgse.report import write_choice
from dgse.sweep import sweep_features
from tests.model.texts import LANGUAGES, requests


def mixed(n_rows):
    """The message tells the kind, and the size whether it is big."""
    rng, frame = np.random.default_rng(1), requests(n_rows).drop(columns="word")
    is_big = rng.random(n_rows) < 0.5
    noise = {f"noise{i}": rng.normal(size=n_rows) for i in range(3)}
    kind = frame.pop("kind") + np.where(is_big, " big", " small")
    return frame.assign(size=rng.normal(8.0 * is_big), **noise, kind=kind)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I can't TOP-UP, (again)!", ["i", "can't", "top-up", "again"]),
        ("refund,refund/Refund", ["refund"]),
        ("मेरा पार्सल।", ["मेरा", "पार्सल"]),
        ("退款\uff0cOK", ["退", "退款", "款", "ok"]),
        (" ?! ", []),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert list(find_words(text)) == words


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_first_reason_is_the_telling_word(language):
    model = fit_model(requests(150, language).drop(columns="word"), "logistic")
    new = requests(12, language, seed=1)
    reasons = model.explain(new[["message"]], top=2)
    for word, (first, *_) in zip(new["word"], reasons, strict=True):
        # A run of kana may take in a few letters of its neighbours.
        assert word in first if language == "Japanese" else first == f"message: {word}"
    assert model.explain(new[["message"]].iloc[[7]], top=2) == [pytest.approx(reasons[7], abs=1e-4)]


def test_the_words_add_up_to_what_the_text_gains_on_a_blank_one():
    model = fit_model(requests(150).drop(columns="word"), "logistic")
    rows = pd.DataFrame({"message": ["refund invoice", None]})
    chances = model.predict_proba(rows).clip(min=1e-6)
    rival, answer = model.predict_proba(rows)[0].argsort()[-2:]
    whole, blank = np.log(chances[:, answer] / chances[:, rival])
    reasons = model.explain(rows)
    assert set(reasons[0]) == {"message: refund", "message: invoice"}
    assert sum(reasons[0].values()) == pytest.approx(whole - blank, rel=1e-4)
    assert reasons[1] == {}


def test_one_word_is_found_in_a_long_text():
    model = fit_model(requests(150).drop(columns="word"), "logistic")
    others = " ".join(f"zq{number}" for number in range(300))
    (reasons,) = model.explain({"message": f"{others} Courier! {others}"})
    assert next(iter(reasons)) == "message: courier"


def test_a_pipeline_with_its_own_vectoriser_is_explained_by_words():
    own = make_pipeline(make_column_transformer((TfidfVectorizer(), "message")), LogisticRegression())
    (reasons,) = fit_model(requests(90).drop(columns="word"), own).explain({"message": "my parcel, please"})
    assert next(iter(reasons)) == "message: parcel"


def test_predict_writes_more_words_than_there_are_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit_model(requests(90).drop(columns="word"), "logistic").save("m.dgse")
    pd.DataFrame({"message": ["parcel and courier"]}).to_csv("new.csv", index=False)
    done = CliRunner().invoke(cli, ["predict", "m.dgse", "new.csv", "--explain", "2", "--out", "out.csv"])
    assert done.exit_code == 0, done.output
    reasons = pd.read_csv("out.csv").loc[0, ["reason_1", "reason_2"]]
    assert set(reasons) == {"message: parcel", "message: courier"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_words_that_tell_a_pair_apart(language):
    frame = requests(180, language)
    table = TableSource(frame.drop(columns="word")).open()
    found = {line.word: line for line in telling_columns(table, table.columns, ("billing", "shipping"))}
    assert set(found) == set(LANGUAGES[language][0].split()[:4])
    line = found[frame["word"][frame["kind"] == "billing"].iloc[0]]
    assert (line.in_first, line.in_second, line.separation, line.is_clear) == ("50%", "0%", 0.75, True)


def test_no_word_is_quoted_from_one_or_two_sources():
    texts = [
        "alice wrote",
        "ALICE wrote",
        "alice wrote",
        "bob a",
        "bob b",
        "bob c",
        "eve a",
        "eve b",
        "eve c",
    ]
    texts += [f"other {number}" for number in range(9)]
    sources = np.r_[0, 1, 2, 3, 3, 4, 5:17]
    found = telling_words(texts, np.arange(18) < 9, sources, 10)
    assert set(found.has_word) == {"eve", "other"}
    assert not telling_words(["one", "", "two"], np.arange(3) < 1, np.arange(3), 10).has_word


def test_a_text_is_one_column_in_the_report(tmp_path):
    frame = mixed(240).rename(columns={"message": "<b>note"})
    choose_model(frame, methods=["logistic"], folds=2, out=tmp_path, progress=False)
    choice = load_choice(tmp_path)
    assert sorted(choice.importance.index) == sorted(frame.columns[:-1])
    assert set(choice.importance.index[:2]) == {"<b>note", "size"}
    assert "size" in choice.model.explain(frame.iloc[0, :-1])[0]


def test_the_report_quotes_words_as_text(tmp_path):
    frame = requests(150).drop(columns="word").rename(columns={"message": "<b>note"})
    frame.loc[:14, "kind"] = "fault"
    write_choice(choose_model(frame, methods=["logistic"], folds=2, progress=False), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;note: “crash”" in page
    assert "<b>note" not in page


@pytest.mark.parametrize(("method", "k"), [("logistic", 2), ("logistic", "auto"), ("nb", 2)])
def test_selection_keeps_a_text_whole(method, k, tmp_path):
    frame = mixed(300)
    fitted, test = fit_model(frame[:200], method, k=k), frame[200:]
    fitted.save(tmp_path / "m.dgse")
    for model in (fitted, load_model(tmp_path / "m.dgse")):
        assert model.required_features == ["message", "size"]
        predicted = model.predict(test[["size", "message"]])
        assert (predicted == test["kind"]).mean() > 0.9
        assert (model.pipeline.predict(test[model.features]) == predicted).all()


def test_a_feature_sweep_counts_a_text_once():
    grid = sweep_features(
        {"t": mixed(150)}, [2], ["anova", "mrmr"], classifier="logistic", cv=2, progress=False
    )
    assert grid["feature_name"].values.ravel().tolist()[:2] == ["message", "size"]
    assert grid["selected"].isel(feature=[0, 1]).all()
    assert (grid["accuracy"] > 0.85).all()
