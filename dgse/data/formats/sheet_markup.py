"""What a workbook's XML says that openpyxl's read-only mode does not pass on."""

import posixpath
import re
import zipfile
from dataclasses import dataclass
from typing import Self
from xml.etree import ElementTree

_BLOCK_BYTES = 1 << 20
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")


@dataclass(frozen=True)
class SheetMarkup:
    has_formulas: bool
    awaits_computing: bool  # As saved by a program that cannot compute. openpyxl takes it as the default.
    merged: set[tuple[str, int, int]]  # The first column, and the first and last row, of each range.

    @classmethod
    def read(cls, archive: zipfile.ZipFile, title: str) -> Self:
        path = _workbook_path(archive)
        book = ElementTree.fromstring(archive.read(path))
        [sheet] = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        has_formulas, merged, text = False, set(), b""
        with archive.open(_linked(archive, path, "Id", link)) as stream:
            while block := stream.read(_BLOCK_BYTES):
                text = text[-100:] + block  # A tag may lie across two blocks.
                has_formulas = has_formulas or bool(_FORMULA.search(text))
                merged |= {(at.decode(), int(top), int(end)) for at, top, end in _MERGED.findall(text)}
        awaits = any(found.get("fullCalcOnLoad") in ("1", "true") for found in book.iterfind("{*}calcPr"))
        return cls(has_formulas, awaits, merged)


def is_strict(archive: zipfile.ZipFile) -> bool:
    return b"purl.oclc.org/ooxml" in archive.read("_rels/.rels")


def _workbook_path(archive: zipfile.ZipFile) -> str:
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    return _linked(archive, "", "Type", kind)


def _linked(archive: zipfile.ZipFile, source: str, attribute: str, value: str) -> str:
    """The path of the member that a relationship of `source` points to."""
    folder, name = posixpath.split(source)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    target = {link.get(attribute): link.get("Target", "") for link in links}[value]
    return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
