import json
from functools import partial

import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from dgse.engine.errors import describe_error
from dgse.support.redaction import redact, redacted_repr

SECRET = "Zq7-w0rd/fish"


class Hosted(BaseEstimator):
    def __init__(self, api_key=None, options=None):
        self.api_key = api_key
        self.options = options


@pytest.mark.parametrize(
    "holder",
    [
        Hosted(api_key=SECRET),
        Hosted(api_key=SECRET.encode()),
        Hosted(options={"accessToken": SECRET}),
        Hosted(options={"auth": ("me", SECRET)}),
        Hosted(options=[("X-API-Key", SECRET)]),
        Hosted(options={"Authorization": f"Bearer {SECRET}"}),
        Hosted(options=f"postgresql://me:{SECRET}@db:5432/rows"),
        Hosted(options=f"https://host/v1?sig={SECRET}&v=2"),
        Hosted(options=f"Server=db;Password={SECRET};Port=1"),
        Hosted(options=partial(print, client_secret=SECRET)),
        make_pipeline(Hosted(options=Hosted(api_key=SECRET)), LogisticRegression()),
        GridSearchCV(Hosted(), {"step__api_key": [SECRET, SECRET + "2"]}),
    ],
    ids=lambda _: "",
)
def test_a_secret_is_hidden_in_the_repr_and_in_errors_that_quote_it(holder):
    for text in redacted_repr(holder), redact(f"Refused: {SECRET} has expired", holder):
        assert "***" in text
        assert "w0rd" not in text
    assert "Hosted(" in redacted_repr(holder)


def test_a_secret_that_the_repr_cuts_short_is_hidden():
    holder = GridSearchCV(Hosted(), {"api_key": ["".join(f"{n}z" for n in range(400))]})
    assert "..." in repr(holder)
    assert "z" not in redacted_repr(holder)


@pytest.mark.parametrize("token", ["sk-" + "a1" * 12, "hf_" + "Ab" * 12, "eyJhbGciOiJI.eyJzdWIi.c2ln"])
def test_a_token_is_known_by_its_shape(token):
    assert redacted_repr(Hosted(options=token)) == "Hosted(options='***')"


def test_a_secret_from_the_environment_is_hidden(monkeypatch, tmp_path):
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    monkeypatch.setenv("PWD", str(tmp_path))
    assert redact(f"{SECRET} in {tmp_path}") == f"*** in {tmp_path}"


def test_json_stays_json():
    chosen = {"api_key": 'a"b', "C": 1.0, "password": None}
    assert json.loads(redact(json.dumps(chosen), chosen)) == chosen | {"api_key": "***"}


@pytest.mark.parametrize(
    "holder",
    [
        TfidfVectorizer(token_pattern=r"\w+", tokenizer=str.split),
        LogisticRegression(class_weight={"turkey": 2.0, "pass": 1.0}),
        Hosted(options={"max_tokens": 512, "token": None, "url": "https://host:8080/a@b"}),
        "Basic validation failed: KeyError: 'width'",
    ],
    ids=lambda _: "",
)
def test_other_settings_are_shown(holder):
    assert redacted_repr(holder) == repr(holder)


def test_a_learners_error_is_described_without_its_secret():
    class Refused(Hosted):
        def fit(self):
            raise PermissionError(f"{'x' * 478} {self.api_key} has expired")

    with pytest.raises(PermissionError) as raised:
        make_pipeline(Refused(SECRET))[0].fit()
    assert describe_error(raised.value).endswith("x *** ")
