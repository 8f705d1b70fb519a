"""Weka's ARFF, dense or sparse, and its KEEL dialect, through liac-arff."""

import re
from pathlib import Path

import arff
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, open_text

_ATTRIBUTE = re.compile(
    r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(.*)""", re.IGNORECASE
)
_KEEL_ROLE = re.compile(r"@(input|output)s?\s+(.*)", re.IGNORECASE)


def is_arff(head: list[str]) -> bool:
    """Whether a file's first lines, without comments, are ARFF's."""
    return bool(head) and head[0].lower().startswith("@relation")


def open_arff(path: Path, request: Request) -> OpenTable:
    """Read the whole file. Nominal, string and date attributes are text."""
    with open_text(path, request.encoding) as stream:
        lines = [line.strip() for line in stream]
    data_start = next((i + 1 for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if data_start is None:
        raise ValueError("the ARFF file has no @data line.")
    roles = [role for line in lines[:data_start] if (role := _KEEL_ROLE.match(line))]
    outputs = [name.strip() for role in roles if role[1].lower() == "output" for name in role[2].split(",")]
    lines[:data_start] = map(_plain_declaration, lines[:data_start])
    lines[data_start:] = [line.replace("<null>", "?") for line in lines[data_start:]]
    row_lines = [i + 1 for i in range(data_start, len(lines)) if lines[i] and lines[i][0] != "%"]
    try:
        content = arff.load(iter(lines))
    except arff.ArffException as error:
        raise ValueError(f"line {error.line} {_fault(error)}: {lines[error.line - 1][:80]!r}.") from None
    names = [name for name, _ in content["attributes"]]
    text = frozenset(i for i, (_, kind) in enumerate(content["attributes"]) if kind != "REAL")
    frame = pd.DataFrame(content["data"], columns=range(len(names)))
    return OpenTable(
        names=names,
        load=lambda _: Cells(frame, lambda row: f"line {row_lines[row]}"),
        default_target=names.index(outputs[-1]) if outputs and outputs[-1] in names else -1,
        declared_text=text,
    )


def _plain_declaration(line: str) -> str:
    """Rewrite a header line in the part of the language that liac-arff reads faithfully."""
    if _KEEL_ROLE.match(line):
        return ""
    if line.lower().startswith("@relation"):
        return "@relation table"
    if not (attribute := _ATTRIBUTE.match(line)):
        return line
    name, kind = attribute.groups()
    # This drops KEEL's ranges, and keeps the fractions that "integer" would cut off.
    if kind.lower().startswith(("real", "integer", "numeric")):
        kind = "real"
    elif kind.lower().startswith("date"):
        kind = "string"
    return f"@attribute {name} {kind}"


def _fault(error: Exception) -> str:
    faults = {
        arff.BadDataFormat: "is ragged: it does not hold one value for each attribute",
        arff.BadNominalValue: "holds a value that its attribute does not declare",
        arff.BadNumericalValue: "holds text in a numeric attribute",
        arff.BadAttributeName: "repeats an attribute's name",
        arff.BadAttributeType: "declares a type that dgse does not read",
    }
    return faults.get(type(error), "is not valid ARFF")
