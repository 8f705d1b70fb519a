import numpy as np
import pandas as pd
import pytest

from dgse.data import Table
from dgse.data.audit import plain_texts, seen_rows
from tests.data.audit.tables import CLASS, LABELS, N, actions, assert_same_partition, audited, noise

pytestmark = pytest.mark.filterwarnings("error")


WORDS = {
    "English": "invoice refund parcel courier crash freeze please again today help order team",
    "German": "Straße größe Rechnung Paket bitte heute Hilfe wieder Grüße Kunde Fehler schön",
    "Turkish": "fatura iade kargo ışık sipariş bilgi yardım lütfen bugün ekip hızlı için",  # noqa: RUF001
    "Greek": "λογαριασμός επιστροφή δέμα βοήθεια σήμερα ομάδας πάλι σφάλμα πελάτης τιμή κόστος νέος",
    "Hindi": "बिल वापसी पार्सल मदद आज टीम फिर गलती ग्राहक कीमत कृपया नया",
    "Amharic": "ሂሳብ ተመላሽ ጥቅል እርዳታ ዛሬ ቡድን እንደገና ስህተት ደንበኛ ዋጋ እባክዎ አዲስ",
    "Chinese": "发票 退款 包裹 快递 崩溃 卡死 请问 我的 这个 再次 今天 帮忙",
}


def messages(n, language="English"):
    words, rng = WORDS[language].split(), np.random.default_rng(0)
    return np.array([" ".join(rng.choice(words, 7)) for _ in range(n)], dtype=object)


@pytest.mark.parametrize("language", WORDS)
@pytest.mark.parametrize("name", ["message", "id", "subject"])
def test_text_is_no_id(language, name):
    table = audited(noise().assign(**{name: messages(N, language)}), np.sort(LABELS))
    assert (actions(table), name in table.X) == ([], True)


@pytest.mark.parametrize("n_values", [3, 10, N])
@pytest.mark.parametrize("name", ["note", "patient"])
def test_declared_text_is_no_id_subject_or_label(n_values, name):
    values = np.arange(N) % n_values
    table = audited(noise().assign(**{name: [f"S{value}" for value in values]}), values % 3, text=name)
    assert (actions(table), name in table.X) == ([], True)


@pytest.mark.parametrize("language", WORDS)
@pytest.mark.parametrize("has_others", [False, True])
def test_texts_that_differ_in_case_spacing_or_punctuation_stay_together(language, has_others):
    first = messages(100, language)
    capitals = [(text.replace("i", "İ") if language == "Turkish" else text).upper() + "?!" for text in first]
    marks = [
        "«" + text.replace(" ", "\u3001", 1).replace(" ", "\t\u2003") + "\u1362\u0964»" for text in first
    ]
    X = pd.DataFrame({"message": [*first, *capitals, *marks]})
    rows = np.arange(N) % 100
    table = audited(X.join(noise()) if has_others else X, LABELS[rows])
    assert actions(table) == [("duplicates", "grouped")]
    assert_same_partition(table.groups, rows)
    assert table.X.message.tolist() == X.message.tolist()


def test_other_letters_marks_and_emoji_make_other_texts():
    texts = pd.Series(["कि", "की", "ok 👍", "ok 👎", ":)", ":(", "room 12", "room 13", None])
    plain = plain_texts(texts)
    assert (plain.nunique(), plain.isna().sum()) == (8, 1)


def test_blanks_and_stock_phrases_are_no_duplicates():
    texts = np.r_[messages(100), messages(40), ["No description was given"] * 80, [None] * 80]
    rows = np.r_[:100, :40, 140:N]
    assert_same_partition(audited(noise().assign(note=texts), np.minimum(rows, 140) % 3).groups, rows)


def test_a_text_that_recurs_with_any_class_makes_no_duplicates():
    y = np.random.default_rng(0).random(N) < 0.9
    assert audited(noise().assign(product=messages(100)[np.arange(N) % 100]), y).groups is None


@pytest.mark.parametrize("n_copies", [2, 12])
def test_a_text_that_is_copied_evenly_is_a_duplicate_but_one_drawn_from_a_stock_is_not(n_copies):
    copied, drawn = np.arange(60 * n_copies) % 60, np.random.default_rng(0).integers(60, size=900)
    assert_same_partition(audited(pd.DataFrame({"note": messages(60)[copied]}), copied % 3).groups, copied)
    assert audited(pd.DataFrame({"note": messages(60)[drawn]}), drawn % 3).groups is None


def test_texts_that_recur_by_chance_chain_neither_each_other_nor_the_groups():
    first, second, customers = 3 * np.random.default_rng(0).integers(30, size=(3, N)) + CLASS
    X = noise().assign(title=messages(90)[first], body=messages(90, "German")[second])
    assert np.bincount(audited(X).groups).max() < 20
    assert np.bincount(audited(X, groups=customers).groups).max() < 30


def test_a_template_is_a_category():
    texts = np.arange(N) % 20
    assert audited(pd.DataFrame({"message": messages(20)[texts]}), texts % 3).groups is None


def test_a_test_text_in_other_case_has_been_seen():
    texts = messages(N)
    texts[250:] = [text.upper() for text in texts[:50]]
    table = Table("t", pd.DataFrame({"message": texts}), LABELS[np.arange(N) % 250])
    is_seen = seen_rows(table.take(slice(200)), table.take(slice(200, None)))
    np.testing.assert_array_equal(is_seen, np.arange(100) >= 50)
