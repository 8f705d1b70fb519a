"""Refuse a file that would exhaust memory before it does, or find where to cut it into partitions."""

from typing import IO, NamedTuple

from dgse.support.memory import require_memory

MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 200_000
# A compressed file may expand this many times, or else up to these sizes.
MAX_EXPANSION, ALWAYS_BYTES, ALWAYS_LINES = 100, 100_000_000, 2_000_000
# A partition has about this many cells. Narrow rows count as this wide, since each has its overhead.
PARTITION_CELLS, _LEAST_WIDTH = 2_000_000, 16
_BLOCK_BYTES = 1 << 20
_ADVICE = "Use fewer rows or columns, or a machine with more memory."


class Cut(NamedTuple):
    """A place between two rows of a text file, by the bytes and the lines before it."""

    n_bytes: int
    n_lines: int


def partition_rows(n_columns: int, bytes_per_row: float = 0) -> int:
    """How many rows make a partition. Long texts count by their bytes."""
    return max(1, int(PARTITION_CELLS / max(n_columns, _LEAST_WIDTH, bytes_per_row / 16)))


def scan_lines(stream: IO[bytes], stored_bytes: int, *, must_fit: bool, n_results: int = 0) -> list[Cut]:
    """Pass through a text file in constant memory, stopping at the first limit that it breaks.

    Give the end of each partition. The last is the end of the file.
    """
    n_bytes = n_lines = line_bytes = n_quotes = 0
    cuts, size, most_lines = [Cut(0, 0)], 4 * PARTITION_CELLS, partition_rows(n_results)
    while block := stream.read(min(_BLOCK_BYTES, size)):
        end = b"\n" if b"\n" in block else b"\r"
        ends = block.count(end)
        n_bytes, n_lines = n_bytes + len(block), n_lines + ends
        if line_bytes + (block.find(end) if ends else len(block)) > MAX_LINE_BYTES:
            raise ValueError(
                f"line {n_lines - ends + 1} is longer than the limit of {MAX_LINE_BYTES // 10**6} MB."
            )
        line_bytes = len(block) - block.rfind(end) - 1 if ends else line_bytes + len(block)
        check_expansion(n_bytes, stored_bytes, n_lines)
        if must_fit and n_bytes % (64 * _BLOCK_BYTES) == 0:
            require_memory(n_bytes + 40 * n_lines, "reading even part of it", _ADVICE)
        n_quotes += block.count(b'"')
        if (excess := n_bytes - cuts[-1].n_bytes - size) >= 0 or n_lines - cuts[-1].n_lines > most_lines:
            # No field is this long, so the odd quote was a stray one, as in 5" nail.
            n_quotes += n_quotes % 2 if excess > MAX_LINE_BYTES else 0
            if (rest := _after_last_row(block, end, n_quotes)) is not None:
                cuts.append(Cut(n_bytes - len(rest), n_lines - rest.count(end)))
    return [*(cut for cut in cuts[1:] if cut.n_bytes < n_bytes), Cut(n_bytes, n_lines + (line_bytes > 0))]


def _after_last_row(block: bytes, end: bytes, n_quotes: int) -> bytes | None:
    """What follows the last line break outside quotes. After a wrong cut, the parser finds one open."""
    stop = len(block)
    while (found := block.rfind(end, 0, stop)) >= 0:
        n_quotes -= block.count(b'"', found, stop)
        if n_quotes % 2 == 0:
            return block[found + 1 :]
        stop = found
    return None


def check_expansion(n_bytes: int, stored_bytes: int, n_lines: int = 0) -> None:
    if n_bytes > MAX_EXPANSION * stored_bytes and (n_bytes > ALWAYS_BYTES or n_lines > ALWAYS_LINES):
        raise ValueError(
            f"the file is too large: it expands over {MAX_EXPANSION} times, past the limit of "
            f"{ALWAYS_BYTES // 10**6} MB or {ALWAYS_LINES:,} lines. If it really is a table, unpack it first."
        )


def bytes_to_read(n_rows: int, n_columns: int, bytes_per_cell: int = 24) -> int:
    """The memory that cells take while they are parsed and typed."""
    return n_rows * (n_columns + 2) * bytes_per_cell


def check_size(n_rows: int, n_columns: int, bytes_per_cell: int = 24) -> None:
    """Refuse too many columns, or more cells than memory holds."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"{n_columns:,} columns are too many: the limit is {MAX_COLUMNS:,}.")
    if (n_bytes := bytes_to_read(n_rows, n_columns, bytes_per_cell)) > ALWAYS_BYTES:
        require_memory(n_bytes, f"reading {n_rows:,} rows of {n_columns:,} columns", _ADVICE)
