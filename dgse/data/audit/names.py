"""What a column's name says that it holds."""

import re
from functools import lru_cache

# Rows of one of these are never independent, even when their classes differ.
_PEOPLE = {
    *("subject", "subj", "patient", "participant", "speaker", "user", "person", "customer", "client"),
    *("respondent", "volunteer", "individual", "student", "donor", "writer", "employee", "proband"),
    *("mouse", "rat", "animal"),
}
# Each of these may be a subject, or a plain category or count.
_UNITS = {
    *("session", "device", "household", "account", "specimen", "sample", "case", "recording", "trial"),
    *("batch", "machine", "engine", "unit", "plant", "tree", "cow", "dog", "bird", "fish", "child", "member"),
    *("author", "player", "driver", "video", "slide", "scan", "group", "cluster"),
}
_IDS = {"id", "uid", "uuid", "guid", "identifier", "pid", "mrn"}
_NUMBERINGS = {"no", "nr", "num", "number", "name", "code", "key", "idx", "index"}
_RECORDS = {"ref", "reference", "record", "row", "serial", "accession", "barcode", "ticket", "invoice"}
_MOMENTS = {"date", "datetime", "timestamp"}
_PERIODS = {"time", "t", "day", "week", "month", "year", "period", "step", "epoch"}
_TIME_WORDS = {"ts", "elapsed", "tick", "days", "weeks", "months", "hour", "hours", "minute", "seconds"}
_BIRTH = {"birth", "birthday", "birthdate", "dob", "born"}


def names_an_id(name: str) -> bool:
    """Such as ``id``, ``storeID`` or ``id_number``."""
    words = _words(name)
    return bool(words) and bool({words[0], words[-1], _stem(name)[-1]} & _IDS)


def names_a_person(name: str) -> bool:
    """Such as ``patient`` or ``Study subject no.``, but not ``patient_age`` or ``age of patient``."""
    return _names_one_of(name, _PEOPLE)


def names_a_subject(name: str) -> bool:
    """Whether the name says what a column is, once its values have shown that it acts as a subject."""
    return names_an_id(name) or _names_one_of(name, _PEOPLE | _UNITS)


def names_a_row(name: str) -> bool:
    """Whether a column of this name is an id, provided that no value repeats."""
    return names_a_subject(name) or bool(set(_words(name)[-1:]) & (_NUMBERINGS | _RECORDS))


def is_numbered(name: str) -> bool:
    """Whether a word such as ``id`` or ``name`` goes with the thing that is named."""
    return _stem(name) != _words(name)


def names_a_moment(name: str) -> bool:
    return bool(set(_words(name)[-1:]) & _MOMENTS)


def names_a_period(name: str) -> bool:
    return len(stem := _stem(name)) == 1 and stem[0] in _PERIODS


def mentions_time(name: str) -> bool:
    """Such as ``sale_day`` or ``elapsed``, which may say when or how long."""
    return not (_PERIODS | _MOMENTS | _TIME_WORDS).isdisjoint(_words(name))


def names_a_birth(name: str) -> bool:
    return not _BIRTH.isdisjoint(_words(name))


def _names_one_of(name: str, things: set[str]) -> bool:
    stem = _stem(name)
    return bool(stem) and stem[-1] in things and (len(stem) == 1 or is_numbered(name))


def _stem(name: str) -> tuple[str, ...]:
    """The words without a last one such as ``id`` or ``no``, or a first ``id``."""
    words = _words(name)
    if len(words) > 1 and words[-1] in _IDS | _NUMBERINGS:
        return words[:-1]
    return words[1:] if len(words) > 1 and words[0] in _IDS else words


@lru_cache(maxsize=256)
def _words(name: str) -> tuple[str, ...]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if words and words[-1].endswith("id") and words[-1][:-2] in _PEOPLE | _UNITS | _RECORDS:
        words[-1:] = words[-1][:-2], "id"
    return tuple(words)
