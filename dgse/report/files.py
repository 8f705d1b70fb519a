"""Write a report's files."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace a file in one step, so that a reader never sees half of it."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft = Path(folder, target.name)
        draft.write_bytes(text.encode())
        draft.replace(target)
