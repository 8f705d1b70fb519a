"""Hide keys, tokens and passwords in text that will be shown or stored."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from types import ModuleType
from urllib.parse import quote, unquote

HIDDEN = "***"
# A repr or a server may quote only part of a secret, so any this many characters of one are hidden.
FRAGMENT = 8
MAX_DEPTH = 20

_SECRET_NAME = re.compile(
    r"(?:(?:^|_|api|access|secret|private|licen[cs]e)keys?|tokens?|secrets?|passw(?:or)?d|passphrase"
    r"|credentials?|(?:^|_)(?:pass|pwd?|creds|o?auth|authorization|bearer|cookies?|jwt))"
    r"(?:_?(?:id|str|string|value|\d+))?_*$"
)
_SETTING = re.compile(r"""(?<![\w-])(?P<name>[\w-]+)(?:['"]?: *(?=b?['"])|=)""")
_VALUE = re.compile(r"""b?(?P<quote>['"])(?P<quoted>(?:\\.|(?!(?P=quote)).)*)|[^\s,;&'"()\[\]{}]+""")
_NO_SECRET = re.compile(r"None|True|False|[\d.]{1,6}|<.*")
# Each has one group, which is the secret.
_SECRET_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"""://([^\s'"/@:]*:(?!\d+/)[^\s'"]*|[^\s'"/@?]+)@""",
        r"""://[^\s'"?]*\?([^\s'"=]*=[^\s'"]*)""",
        r"\b(?:Bearer|Basic|Token) +((?=[a-zA-Z]*[\d_.~+/=-]\S|[A-Za-z]+[A-Z])[\w.~+/=-]{8,})",
        r"\b((?:sk-|[sr]k_live_|hf_|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|AIza|AKIA|ASIA)[\w-]{16,})",
        r"\b(eyJ[\w-]{8,}\.[\w.-]{8,})",
        r"(?s)PRIVATE KEY-----(.+?)(?:-----END|$)",
    )
]


def redact(text: str, *holders: object) -> str:
    """Hide the secrets in `text`, which may be a repr, JSON or an error's message.

    A secret is known by the name it is set under (``api_key='...'``), by its shape (a URL's password, a
    bearer token), or because the environment or one of the `holders`, such as the estimator that raised
    the error, has it under such a name at any depth.

    >>> redact("401 for swordfish at https://me:pw@host/v1", {"client": {"api_key": "swordfish"}})
    '401 for *** at https://***@host/v1'
    """
    spans = list(_evident_spans(text))
    # A short value in the environment is likely to be a switch.
    environment = {name: value for name, value in os.environ.items() if len(value) >= FRAGMENT}
    spellings = {
        spelling
        for secret in secrets_of(*holders, environment)
        if not (os.path.isabs(secret) and os.path.exists(secret))  # A key's file, or the shell's PWD.
        for spelling in (
            secret,
            unquote(secret),
            quote(secret, safe="", errors="replace"),
            repr(secret)[1:-1],
        )
    }
    fragments = {each[i : i + FRAGMENT] for each in spellings for i in range(len(each) - FRAGMENT + 1)}
    spans += [(i, i + FRAGMENT) for i in range(len(text)) if text[i : i + FRAGMENT] in fragments]
    for short in (each for each in spellings if 2 < len(each) < FRAGMENT):
        spans += [found.span() for found in re.finditer(rf"(?<!\w){re.escape(short)}(?!\w)", text)]
    hidden = {i for span in spans for i in range(*span)}
    runs = groupby(range(len(text)), hidden.__contains__)
    return "".join(HIDDEN if is_hidden else "".join(text[i] for i in run) for is_hidden, run in runs)


def redacted_repr(value: object) -> str:
    """`repr` without the secrets.

    >>> redacted_repr({"headers": {"X-Api-Key": "swordfish"}, "max_tokens": 5})
    "{'headers': {'X-Api-Key': '***'}, 'max_tokens': 5}"
    """
    return redact(repr(value), value)


def secrets_of(*holders: object) -> set[str]:
    return set(_secrets(dict(enumerate(holders)), False, set(), MAX_DEPTH))


def _is_secret_name(name: object) -> bool:
    if not isinstance(name, str):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name[-100:]).lower()
    return bool(_SECRET_NAME.search(words))


def _evident_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the text itself shows that it holds a secret."""
    for shape in _SECRET_SHAPES:
        yield from (found.span(1) for found in shape.finditer(text))
    for setting in _SETTING.finditer(text):
        if _is_secret_name(setting["name"]) and (value := _VALUE.match(text, setting.end())):
            is_pin = "pass" in setting["name"].lower() and value[0].isdecimal()
            if value["quote"]:
                yield value.span("quoted")
            elif is_pin or not _NO_SECRET.fullmatch(value[0]):
                yield value.span()


def _secrets(value: object, is_secret: bool, seen: set[tuple[int, bool]], depth: int) -> Iterator[str]:
    """The texts that `value` holds under a secret's name, and the secret parts of its other texts."""
    if isinstance(value, str | bytes):
        text = value if isinstance(value, str) else value[:10_000].decode(errors="replace")
        if is_secret:
            yield text
        else:
            for start, end in _evident_spans(text):
                yield from (text[start:end], text[start:end].partition(":")[2])
    elif depth and (id(value), is_secret) not in seen:
        seen.add((id(value), is_secret))
        for name, child in _children(value):
            yield from _secrets(child, is_secret or _is_secret_name(name), seen, depth - 1)


def _children(value: object) -> list[tuple[object, object]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(zip(value._fields, value, strict=True))
    if isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], str | bytes):
        return [(None, value[0]), (value[0], value[1])]  # A header, as (name, value).
    if isinstance(value, list | tuple | set | frozenset):
        return [(None, item) for item in value]
    if isinstance(value, partial):
        return [*value.keywords.items(), (None, value.args)]
    if isinstance(value, type | ModuleType):
        return []
    slots = [(name, getattr(value, name, None)) for name in getattr(type(value), "__slots__", ())]
    return [*getattr(value, "__dict__", {}).items(), *slots]
