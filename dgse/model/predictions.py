"""Lay out predictions, and write them batch by batch in the format that a file's name says."""

import csv
import io
import json
import re
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from fsspec.compression import compr
from fsspec.utils import infer_compression

from dgse.data.formats.base import open_text, require_extra
from dgse.data.locations import locate
from dgse.support.files import replacing
from dgse.support.spreadsheets import harmless, inert

Columns: TypeAlias = Mapping[str, np.ndarray]
Write: TypeAlias = Callable[[Columns], None]

_AFTER_PREDICTION = re.compile(
    r"probability_.*|class_\d+(_probability)?|prediction_set|reason_\d+.*", re.DOTALL
)
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def tabulate(
    labels: np.ndarray, probabilities: np.ndarray, classes: np.ndarray, top: int | None
) -> dict[str, np.ndarray]:
    """The predictions, then each class's probability, or else the `top` likeliest classes with theirs."""
    columns = {"prediction": labels}
    if labels.dtype.kind == "O" and classes.dtype.kind not in "OU":  # Abstentions must not cost the type.
        abstains = np.array([label is None for label in labels], dtype=bool)
        filled = np.where(abstains, classes[0], labels).astype(classes.dtype)
        columns["prediction"] = np.ma.array(filled, mask=abstains)
    if top is None:
        return columns | {f"probability_{label}": probabilities[:, i] for i, label in enumerate(classes)}
    # Among equally likely classes, the predicted one comes first.
    ranked = np.lexsort((labels[:, None] != classes, -probabilities))[:, :top]
    for rank, positions in enumerate(ranked.T, 1):
        columns[f"class_{rank}"] = classes[positions]
        columns[f"class_{rank}_probability"] = probabilities[np.arange(len(labels)), positions]
    return columns


def check_format(path: str | PathLike[str]) -> None:
    """Refuse a name that says a format in which predictions cannot be written."""
    _format_of(Path(path))


def with_ids(columns: Columns, ids: Columns) -> Columns:
    return {**{f"id_{name}" if name in columns else name: values for name, values in ids.items()}, **columns}


@contextmanager
def writing_predictions(path: str | PathLike[str]) -> Iterator[Write]:
    """Yield a function that takes a batch's columns. The file appears only once it is whole.

    "-" is CSV on standard output. None is a blank cell, and a cell may be a list of labels.
    """
    if path == "-":
        yield _csv_writer(sys.stdout, ",", harmless)
        return
    writing = _format_of(Path(path)).writing
    with replacing(path) as draft, writing(draft, Path(path).name) as write:
        yield write


def is_predictions_file(path: Path) -> bool:
    """Whether a file has the columns that `dgse predict` writes, and no others after them."""
    try:
        names = _format_of(path).header(path)
    except Exception:  # Each format's library has errors of its own, and all mean no.
        return False
    after = names[names.index("prediction") + 1 :] if "prediction" in names else []
    return bool(after) and all(isinstance(name, str) and _AFTER_PREDICTION.fullmatch(name) for name in after)


class _Format(NamedTuple):
    # From a draft, and the name that it is for.
    writing: Callable[[Path, str], AbstractContextManager[Write]]
    header: Callable[[Path], list[Any]]


def _format_of(path: Path) -> _Format:
    is_compressed = infer_compression(path.name) is not None
    suffix = (path.with_suffix("") if is_compressed else path).suffix.lower()
    if suffix in ("", ".csv", ".txt", ".tsv", ".tab"):
        sep = "\t" if suffix in (".tsv", ".tab") else ","
        return _Format(partial(_writing_delimited, sep=sep), partial(_delimited_header, sep=sep))
    if suffix in (".jsonl", ".ndjson"):
        return _Format(_writing_json, _json_header)
    if suffix == ".json":
        return _Format(partial(_writing_json, as_array=True), _json_header)
    if suffix in (".parquet", ".pq", ".parq") and not is_compressed:
        return _Format(_writing_parquet, _parquet_header)
    if suffix == ".xlsx" and not is_compressed:
        require_extra("openpyxl", "xlsx", "writing xlsx")
        return _Format(_writing_workbook, _workbook_header)
    raise ValueError(
        f"Cannot write predictions to {path.name!r}. End the name in .csv, .tsv, .json or .jsonl (each may "
        "be followed by .gz, .bz2, .xz or .zip), or in .xlsx or .parquet; or give - for standard output."
    )


@contextmanager
def _text_file(draft: Path, name: str) -> Iterator[IO[str]]:
    with ExitStack() as stack:
        stream: Any = stack.enter_context(open(draft, "wb"))
        if (compression := infer_compression(name)) == "zip":
            archive = stack.enter_context(zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED))
            stream = archive.open(Path(name).stem, "w", force_zip64=True)
        elif compression:
            stream = compr[compression](stream, mode="w")
        yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8", newline=""))


def _first_lines(path: Path) -> IO[str]:
    with open_text(locate(path), None) as stream:
        return io.StringIO(stream.read(1 << 22))


def _joined(cell: object) -> object:
    return "|".join(map(str, cell)) if isinstance(cell, list) else cell


@contextmanager
def _writing_delimited(draft: Path, name: str, sep: str) -> Iterator[Write]:
    with _text_file(draft, name) as stream:
        yield _csv_writer(stream, sep)


def _csv_writer(stream: IO[str], sep: str, inert: Callable[[object], str] = inert) -> Write:
    writer = csv.writer(stream, delimiter=sep, lineterminator="\n")
    is_first, has_warned = True, False

    def as_cells(values: np.ndarray) -> list[Any]:
        nonlocal has_warned
        if values.dtype.kind not in "OU":
            return values.tolist()
        cells: list[Any] = list(map(_joined, values.tolist()))
        changed = {
            cell: safe for cell in set(cells) if isinstance(cell, str) and (safe := inert(cell)) != cell
        }
        if changed and not has_warned:
            has_warned = True
            warnings.warn(
                f"A spreadsheet would run {min(changed)[:60]!r} as a formula, so such text is written after "
                "an apostrophe. An .xlsx, .parquet or .jsonl file keeps it as it is.",
                stacklevel=1,
            )
        return [changed.get(cell, cell) for cell in cells] if changed else cells

    def write(columns: Columns) -> None:
        nonlocal is_first
        if is_first:
            writer.writerow(map(inert, columns))
            is_first = False
        writer.writerows(zip(*map(as_cells, columns.values()), strict=True))

    return write


def _delimited_header(path: Path, sep: str) -> list[str]:
    return next(csv.reader(_first_lines(path), delimiter=sep))


@contextmanager
def _writing_json(draft: Path, name: str, as_array: bool = False) -> Iterator[Write]:
    """An object on each line, be they JSON lines or one array."""
    lead = "[" if as_array else ""

    def write(columns: Columns) -> None:
        nonlocal lead
        for row in zip(*(values.tolist() for values in columns.values()), strict=True):
            record = dict(zip(columns, row, strict=True))
            stream.write(lead + json.dumps(record, ensure_ascii=False, default=np.generic.item) + "\n")
            lead = lead and ","

    with _text_file(draft, name) as stream:
        yield write
        if as_array:
            stream.write("[]\n" if lead == "[" else "]\n")


def _json_header(path: Path) -> list[str]:
    return list(json.loads(_first_lines(path).readline().removeprefix("[")))


@contextmanager
def _writing_parquet(draft: Path, name: str) -> Iterator[Write]:
    with open(draft, "wb") as stream, parquet_writer(stream) as write:
        yield write


@contextmanager
def parquet_writer(stream: IO[bytes]) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer = None

    def as_array(values: np.ndarray) -> Any:
        return pa.array(values.tolist() if values.dtype.kind in "OU" else values)

    def write(columns: Columns) -> None:
        nonlocal writer
        table = pa.table({name: as_array(values) for name, values in columns.items()})
        if writer is None:
            # A column that is blank in the first batch has no type yet, and text can hold whatever follows.
            blanks = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
            schema = pa.schema(field.with_type(blanks.get(field.type, field.type)) for field in table.schema)
            writer = stack.enter_context(pq.ParquetWriter(stream, schema))
        writer.write_table(table.cast(writer.schema))

    with ExitStack() as stack:
        yield write


def _parquet_header(path: Path) -> list[str]:
    import pyarrow.parquet as pq

    return pq.read_schema(path).names


@contextmanager
def _writing_workbook(draft: Path, name: str) -> Iterator[Write]:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    n_rows = 0

    def as_cell(value: object) -> object:
        if isinstance(value, int) and abs(value) >= 10**15:
            value = str(value)  # A sheet keeps 15 digits of a number.
        if not isinstance(text := _joined(value), str):
            return value
        if len(text) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
            raise ValueError(f"A sheet's cell cannot hold {text[:60]!r}. Write .csv or .parquet instead.")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # Text stays text, even if it starts as a formula does.
        return cell

    def write(columns: Columns) -> None:
        nonlocal n_rows
        rows = [] if n_rows else [tuple(columns)]
        rows += zip(*(values.tolist() for values in columns.values()), strict=True)
        n_rows += len(rows)
        if n_rows > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
            raise ValueError(
                f"A sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                "Write .csv or .parquet instead."
            )
        for row in rows:
            sheet.append(list(map(as_cell, row)))

    try:
        yield write
    except BaseException:
        sheet.close()
        raise
    book.save(draft)


def _workbook_header(path: Path) -> list[Any]:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        is_ours = book.sheetnames == ["predictions"]
        return list(next(book.worksheets[0].iter_rows(values_only=True))) if is_ours else []
