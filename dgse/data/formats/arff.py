"""Weka's ARFF, dense or sparse, and its KEEL dialect, rewritten in the part of it that liac-arff reads."""

import re

import arff
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, open_text
from dgse.data.formats.limits import check_size
from dgse.data.locations import Location

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_KEEL_ROLE = re.compile(r"@(input|output)s?\s+(.*)", re.IGNORECASE)
# For Weka a bare % always starts a comment. Other programs write values such as 10% without quotes.
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}},]|%.*|(?:[^\s{{}},%]|%(?=\s*[,}}]|$))+""")
_NEEDS_REWRITING = re.compile(r"[\s%{]|,$")
_JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "yy": "%y"},
}


def is_arff(head: list[str]) -> bool:
    """Whether a file's first lines, without comments, are ARFF's."""
    return bool(head) and head[0].lower().startswith("@relation")


def open_arff(location: Location, request: Request, n_lines: int) -> OpenTable:
    """Read the whole file. Nominal attributes are text."""
    with open_text(location, request.encoding) as stream:
        lines = [line.strip() for line in stream]
    data_start = next((i + 1 for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if data_start is None:
        raise ValueError("the ARFF file has no @data line.")
    header, written = lines[:data_start], lines.copy()
    kinds = [_tokens(attribute[2]) for line in header if (attribute := _ATTRIBUTE.match(line))]
    check_size(n_lines, len(kinds), bytes_per_cell=60)
    roles = [role for line in header if (role := _KEEL_ROLE.match(line))]
    outputs = [name.strip() for role in roles if role[1].lower() == "output" for name in role[2].split(",")]
    lines[:data_start] = map(_plain_declaration, header)
    lines[data_start:] = (_plain_row(lines[i], i + 1, len(kinds)) for i in range(data_start, len(lines)))
    row_lines = [i + 1 for i in range(data_start, len(lines)) if lines[i]]
    try:
        content = arff.load(iter(lines))
    except arff.ArffException as error:
        raise ValueError(f"line {error.line} {_fault(error)}: {written[error.line - 1][:80]!r}.") from None
    names = [name for name, _ in content["attributes"]]
    nominal = {i: tuple(kind) for i, (_, kind) in enumerate(content["attributes"]) if isinstance(kind, list)}
    formats = {i: found for i, kind in enumerate(kinds) if (found := _date_format(kind))}
    frame = pd.DataFrame(content["data"], columns=range(len(names)))
    return OpenTable(
        names=names,
        load=lambda _: Cells(
            frame, lambda row: f"line {row_lines[row]}", has_types=True, date_formats=formats
        ),
        default_target=names.index(outputs[-1]) if outputs and outputs[-1] in names else -1,
        declared_text=frozenset(nominal),
        declared_orders=nominal,
    )


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token[0] != "%"]


def _plain_declaration(line: str) -> str:
    if _KEEL_ROLE.match(line):
        return ""
    if line.lower().startswith("@relation"):
        return "@relation table"
    if not (attribute := _ATTRIBUTE.match(line)):
        return "@data" if line.lower().startswith("@data") else line
    name, kind = attribute.groups()
    # This drops KEEL's ranges, and keeps the fractions that "integer" would cut off.
    if kind.lower().startswith(("real", "integer", "numeric")):
        kind = "real"
    elif kind.lower().startswith(("date", "string")):
        kind = "string"
    elif (tokens := _tokens(kind))[:1] == ["{"] and tokens[-1] == "}":
        kind = "{" + ",".join(token for token in tokens[1:-1] if token != ",") + "}"
    return f"@attribute {name} {kind}"


def _plain_row(line: str, number: int, width: int) -> str:
    """Weka parts values by commas or by any whitespace, and allows a comment after them."""
    line = line.replace("<null>", "?")
    if not _NEEDS_REWRITING.search(line):
        return line
    tokens = _tokens(line)
    values = [token for token in tokens if token != ","]
    if "{" in values[1:]:
        raise ValueError(
            f"line {number} gives an instance weight, which dgse does not use. Remove the {{weights}}."
        )
    if values[:1] == ["{"] and values[-1] == "}" and len(values) % 2 == 0:
        return "{" + ",".join(map(" ".join, zip(values[1:-1:2], values[2:-1:2], strict=True))) + "}"
    if len(values) < width and tokens.count(",") == width - 1:
        return "".join(tokens)  # Nothing between two commas is a gap.
    return ",".join(values)


def _date_format(kind: list[str]) -> str | None:
    """Translate a date attribute's Java pattern for strptime, if it has one of the usual kind."""
    if len(kind) != 2 or kind[0].lower() != "date":
        return None
    pattern = kind[1][1:-1] if kind[1][0] in "'\"" else kind[1]
    parts = [part for part, _ in re.findall(r"('[^']*'|([A-Za-z])\2*|.)", pattern)]
    if any(part.isalpha() and part not in _JAVA_DATE_FIELDS for part in parts) or "\\" in parts:
        return None
    return "".join(_JAVA_DATE_FIELDS.get(part, part.strip("'")) for part in parts)


def _fault(error: Exception) -> str:
    faults = {
        arff.BadDataFormat: "is ragged: it does not hold one value for each attribute",
        arff.BadNominalValue: "holds a value that its attribute does not declare",
        arff.BadNumericalValue: "holds text in a numeric attribute",
        arff.BadAttributeName: "repeats an attribute's name",
        arff.BadAttributeType: "declares a type that dgse does not read, such as relational",
    }
    return faults.get(type(error), "is not valid ARFF")
