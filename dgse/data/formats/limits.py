"""Refuse a file that would exhaust memory, before it does."""

from typing import IO

from dgse.support.memory import require_memory

MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 200_000
# A compressed file may expand this many times, or else up to these sizes.
MAX_EXPANSION, ALWAYS_BYTES, ALWAYS_LINES = 100, 100_000_000, 2_000_000
_BLOCK_BYTES = 1 << 20
_ADVICE = "Use fewer rows or columns, or a machine with more memory."


def count_lines(stream: IO[bytes], stored_bytes: int, *, must_fit: bool) -> int:
    """Pass through a text file in constant memory, stopping at the first limit that it breaks."""
    n_bytes = n_lines = line_bytes = 0
    while block := stream.read(_BLOCK_BYTES):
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
    return n_lines + 1


def check_expansion(n_bytes: int, stored_bytes: int, n_lines: int = 0) -> None:
    if n_bytes > MAX_EXPANSION * stored_bytes and (n_bytes > ALWAYS_BYTES or n_lines > ALWAYS_LINES):
        raise ValueError(
            f"the file is too large: it expands over {MAX_EXPANSION} times, past the limit of "
            f"{ALWAYS_BYTES // 10**6} MB or {ALWAYS_LINES:,} lines. If it really is a table, unpack it first."
        )


def check_size(n_rows: int, n_columns: int, bytes_per_cell: int = 24) -> None:
    """Refuse too many columns, or more cells than memory holds while they are parsed and typed."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"{n_columns:,} columns are too many: the limit is {MAX_COLUMNS:,}.")
    if (n_bytes := n_rows * (n_columns + 2) * bytes_per_cell) > 10**8:
        require_memory(n_bytes, f"reading {n_rows:,} rows of {n_columns:,} columns", _ADVICE)
