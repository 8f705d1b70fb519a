"""Free text: which columns are taken for it, how it is encoded and learnt, and what a model keeps of it."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from dgse import SubclassAutoClassifier
from dgse.data import Table, TableEncoder, read_table
from dgse.data.text_encoding import _ridge, fit_ngrams
from dgse.data.values.text import is_prose
from dgse.learners.text import to_scipy
from dgse.model import fit_model, load_model
from dgse.runtime.encoding import Factorized
from dgse.runtime.text import MAX_CHARACTERS, Blocks, character_ngrams, spaced_tokens, word_ngrams, words_of
from dgse.sweep import sweep_ensembles

# Six words that tell the class, words that do not, and what stands between words.
LANGUAGES = {
    "english": ("invoice refund parcel courier crash freeze", "please my the again today help very", " "),
    "chinese": ("发票 退款 包裹 快递 崩溃 卡死", "请问 我的 这个 再次 今天 帮忙 非常", ""),
    "japanese": (
        "せいきゅう へんきん にもつ はいたつ エラー フリーズ",
        "です ます これ また きょう とても お願い",
        "",
    ),
    "thai": ("ใบแจ้งหนี้ คืนเงิน พัสดุ ขนส่ง ค้าง ล่ม", "กรุณา ของฉัน อีกครั้ง วันนี้ ช่วย มาก ครับ", ""),
    "arabic": ("فاتورة استرداد طرد ساعي تعطل تجمد", "من فضلك اليوم مرة أخرى مساعدة جدا", " "),
    "hindi": ("बिल वापसी पार्सल डाकिया खराब अटका", "कृपया मेरा फिर आज मदद बहुत है", " "),
}


def messages(n_rows, language="english", seed=0):
    generator, (keywords, fillers, space) = np.random.default_rng(seed), LANGUAGES[language]
    topics = generator.integers(6, size=n_rows)
    words = ([keywords.split()[topic], *generator.choice(fillers.split(), 4)] for topic in topics)
    texts = [space.join(generator.permutation(own)) for own in words]
    return pd.DataFrame({"message": texts, "y": np.array(["billing", "shipping", "fault"])[topics // 2]})


def drawn(*choices, n_rows=400, space=" "):
    generator = np.random.default_rng(0)
    return [space.join(str(generator.choice(own)) for own in choices) for _ in range(n_rows)]


def accuracy(model, rows):
    return np.mean(model.predict(rows) == rows["y"])


NUMBERS = np.arange(10_000, 99_999)
FIRST = "Ann Bob Cy Dee Eve Flo Gus Hal Ida Jo Kim Lou Max Ned Oz Pam".split()  # noqa: SIM905
LAST = "Lee Ray Fox Day Kerr Webb Cole Hart Shaw Boyd Nash Pike Reed Todd".split()  # noqa: SIM905
CODES = ["AB", "XKT", "QR", "ZZP", "LM", "TRV"]


@pytest.mark.parametrize(
    "cells",
    [
        *(messages(60, language)["message"] for language in LANGUAGES),
        drawn(["Red", "Blue", "Oak", "Tall"], ["Chair", "Lamp", "Desk"], ["2L", "XL", "40cm", "v2"], NUMBERS),
        drawn(["red", "blue", "oak", "tall", "old"], ["chair", "lamp", "desk", "rug", "mug"], n_rows=20),
        list(messages(40)["message"]) * 30,
        [*messages(30)["message"], *[None] * 300],
        [f"{text} at https://example.org/{n}" for n, text in enumerate(messages(50)["message"])],
    ],
)
def test_phrases_are_text(cells):
    assert is_prose(pd.Series(cells))


@pytest.mark.parametrize(
    "cells",
    [
        drawn(["Order", "Ticket"], NUMBERS),
        drawn(["Customer reference number"], NUMBERS),
        drawn(CODES, CODES, NUMBERS),
        drawn(["a3f9", "77be", "cafe"], NUMBERS, ["dead", "beef"], space="-"),
        drawn(*[["a3", "fe", "0c", "bd", "ee", "ca"]] * 6),
        drawn(
            ["GB29"], ["NWBK", "BARC", "LOYD", "MIDL", "ABBY", "CITI"], NUMBERS // 10, NUMBERS // 10, ["19"]
        ),
        drawn(*[["NHPBK", "KANKQ", "JDAAX", "GMLGT"]] * 5),
        drawn(FIRST, ["."], LAST, ["@example.org"], space=""),
        [f"{name} <{name.replace(' ', '.')}@example.org>" for name in drawn(FIRST, LAST)],
        drawn(["https://example.org"], ["red-oak-chair", "old-lamp"], NUMBERS, space="/"),
        drawn(["京", "沪"], ["A", "B"], NUMBERS, space=""),
        drawn(FIRST, LAST, n_rows=3000),
        drawn(["Credit reporting or other personal consumer reports", "Checking or savings account"]),
        drawn(["north", "south", "east", "west"], ["sales team", "help desk", "field crew"], list("abcde")),
        [None] * 20,
    ],
)
def test_ids_codes_addresses_names_and_categories_are_not(cells):
    assert not is_prose(pd.Series(cells))


def test_text_is_described_forced_and_declined(tmp_path):
    frame = messages(60).assign(tag=["a", "b", "c"] * 20, code=range(100, 160))
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    assert "3 features (1 text, 1 categorical)" in read_table(path, "y").describe()
    assert read_table(path, "y", text=["tag", 3]).text == ("message", "tag", "code")
    assert read_table(path, "y", categorical="message").text == ()
    table = Table.from_frame(frame.astype({"message": "category"}), "y", text="code")
    assert table.text == ("message", "code")
    assert table.select(["tag", "code"]).text == ("code",)
    with pytest.raises(ValueError, match="no feature 'note' for text"):
        Table.from_frame(frame, "y", text="note")
    with pytest.raises(ValueError, match="is the target"):
        read_table(path, "y", text="y")


def test_words_keep_their_marks_and_lose_case_and_punctuation():
    assert words_of("  Où\u2019s \uff2d\uff39  card?! मेरा बिल। 退款。") == [
        "où",
        "s",
        "my",
        "card",
        "मेरा",
        "बिल",
        "退",
        "款",
    ]


def test_ngrams_are_scikit_learns_tf_idf(monkeypatch):
    monkeypatch.setattr("dgse.runtime.text._CHARACTERS_AT_ONCE", 100)
    texts = [text for language in LANGUAGES for text in messages(15, language)["message"].unique()]
    new = ["", "?", "Refund, REFUND refund!", "unheard", *texts[::7]]
    analyzers = (
        word_ngrams,
        lambda text: [n for token in spaced_tokens(text) for n in character_ngrams(token)],
    )
    peers = [TfidfVectorizer(analyzer=own, min_df=2, sublinear_tf=True).fit(texts) for own in analyzers]
    expected = sparse.hstack([peer.transform(new) for peer in peers]).toarray() / np.sqrt(2)
    rows = fit_ngrams(Factorized(np.arange(len(texts)), texts), 10**6).vectorize(new)
    np.testing.assert_allclose(to_scipy(Blocks([rows])).toarray(), expected, atol=1e-6)
    weights, some = np.random.default_rng(0).random((rows.width, 3)), np.array([4, 0, 4, 2])
    np.testing.assert_allclose(rows[some] @ weights, expected[some] @ weights, rtol=1e-5)


def test_the_ridge_regression_is_scikit_learns(monkeypatch):
    monkeypatch.setattr("dgse.data.text_encoding._RIDGE_STEPS", 40)
    X, truth = np.split(np.random.default_rng(0).normal(size=(50, 15)), [12], axis=1)
    expected = Ridge(0.5, fit_intercept=False).fit(X, truth).coef_.T
    np.testing.assert_allclose(_ridge([sparse.csr_array(X[:, :8]), X[:, 8:]], truth), expected, atol=1e-5)


def test_a_training_rows_scores_do_not_give_its_label_away():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(
        {"note": [" ".join(f"w{n}" for n in generator.integers(500, size=9)) for _ in range(300)]}
    )
    y, encoder = generator.integers(2, size=300), TableEncoder(text=["note"])
    held_out, seen = encoder.fit_transform(X, y)[:, 0], encoder.transform(X)[:, 0]
    assert abs(roc_auc_score(y, held_out) - 0.5) < 0.12 < 0.35 < abs(roc_auc_score(y, seen) - 0.5)


@pytest.mark.parametrize("cells", [[None] * 6, ["?", "!", None] * 2, list("abcdef"), ["same"] * 6])
@pytest.mark.parametrize("y", [None, [0, 1] * 3, [0] * 6, [0, 1, 2, 3, 4, 5]])
def test_text_with_nothing_to_learn_is_encoded(cells, y):
    X, encoder = pd.DataFrame({"note": cells}), TableEncoder(text=["note"])
    assert np.isfinite(encoder.fit_transform(X, y)).all()
    assert encoder.transform(X[:1]).shape == (1, len(encoder.get_feature_names_out()))


def test_text_that_tells_nothing_gives_other_columns_no_noise():
    rows = messages(400).assign(note=messages(400, seed=1)["message"].mask(np.arange(400) < 9))
    encoder = TableEncoder().set_output(transform="pandas")
    encoded = encoder.fit_transform(rows[["message", "note"]], rows["y"])
    assert list(encoded.columns[encoded.std() > 0]) == ["message:text 1", "message:text 2", "note:missing"]


def test_a_long_cell_is_cut():
    rows = messages(60)
    encoder, filler = TableEncoder().fit(rows[["message"]], rows["y"]), "today " * (MAX_CHARACTERS // 6 - 5)
    cells = [filler, f"{filler} refund", f"{filler}{' ' * 100} refund"]
    plain, within, beyond = encoder.transform(pd.DataFrame({"message": cells}))
    assert (plain != within).any()
    assert (plain == beyond).all()


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_script_is_learnt(language):
    model = fit_model(messages(90, language), "logistic", workers=0)
    assert accuracy(model, messages(100, language, seed=1)) > 0.95


@pytest.fixture(scope="module")
def tickets():
    """The message tells three classes apart, and the amount splits each in two."""
    generator, rows = np.random.default_rng(2), messages(400)
    amount = generator.normal(size=400)
    rows["y"] += np.where(amount > 0, " high", " low")
    rows.insert(0, "amount", amount)
    rows.insert(0, "note", messages(400, "chinese", seed=3)["message"].where(generator.random(400) < 0.7))
    return rows[:250], rows[250:]


@pytest.mark.parametrize(
    ("method", "k", "takes_ngrams"),
    [
        (SubclassAutoClassifier(["ngrams", "linear", "trees"]), None, True),
        (SubclassAutoClassifier(["ngrams", "linear"]), 2, True),
        ("logistic", 2, True),
        ("logistic(C=tune(0.3, 3))", None, True),
        (LinearSVC(), 2, True),
        ("extra_trees(n_estimators=20)", None, False),
    ],
)
def test_a_mixed_table_is_learnt_and_saved(tickets, tmp_path, method, k, takes_ngrams):
    train, test = tickets
    model = fit_model(train, method, k=k, selector=k and "mrmr", workers=0)
    assert accuracy(model, test) > 0.85
    assert model.pipeline["encode"].ngrams == takes_ngrams
    model.save(tmp_path / "m.dgse")
    loaded, X = load_model(tmp_path / "m.dgse", trust=isinstance(method, LinearSVC)), test.drop(columns="y")
    np.testing.assert_array_equal(loaded.predict_proba(test), model.predict_proba(test))
    for pipeline in model.pipeline, loaded.pipeline:
        np.testing.assert_array_equal(pipeline.predict(X), model.predict(test))


def test_what_a_sweep_scores_is_what_is_saved(tickets):
    train, test = tickets
    folds = [(np.arange(len(train)), len(train) + np.arange(len(test)))]
    methods = ["logistic", "nb", "subclass_auto(experts=['ngrams', 'linear'])"]
    table = Table.from_frame(pd.concat(tickets))
    results = sweep_ensembles([table], methods, cv=folds, workers=0, progress=False)
    saved = [accuracy(fit_model(train, method, workers=0), test) for method in methods]
    np.testing.assert_allclose(results["accuracy"].values.ravel(), saved)


def test_the_ngram_expert_needs_text():
    with pytest.raises(ValueError, match="needs a text column"):
        SubclassAutoClassifier(["ngrams"]).fit(np.eye(8), [0, 1] * 4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rows = messages(120)
    rows.loc[0, "message"] += " zyxwv 秘"
    rows.loc[1:4, "message"] = ["refund for Qjkq", "refund for Qjkq", "refund for Qjkq", "Refund  for QJKQ!"]
    rows.loc[5:14, "message"] = "stock phrase"
    model = fit_model(rows, "subclass_auto", workers=0)
    model.save(path := tmp_path_factory.mktemp("text") / "m.dgse")
    return model, path


def test_a_model_holds_no_part_of_a_word_that_only_one_row_has(saved):
    with zipfile.ZipFile(saved[1]) as archive:
        written = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".json"))
    assert b"stock phrase" in written
    for piece in b'"zy', b"xwv", b'"qj', b"jkq", b"Qjkq", "秘".encode(), rb"\u79d8":
        assert piece not in written


def test_a_model_predicts_with_numpy_alone(saved):
    script = (
        "import sys; from dgse.model import load_model;"
        "(answer,) = load_model(sys.argv[1]).predict({'message': 'My PARCEL!'});"
        "print(answer, {'scipy', 'sklearn'} & {*sys.modules})"
    )
    run = subprocess.run([sys.executable, "-c", script, saved[1]], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "shipping set()"


def test_a_damaged_encoding_is_refused(saved):
    (column,) = saved[0].pipeline["encode"].to_runtime().columns
    for damaged in (
        replace(column, projection=column.projection[1:]),
        replace(column, ngrams=replace(column.ngrams, words=column.ngrams.words[1:])),
        replace(column, strength=np.inf),
    ):
        with pytest.raises(ValueError, match=r"shape|strength"):
            damaged.check(1)
