"""Repeat what the audit found in the data before training."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from dgse.report.statistics.grid import labels, read
from dgse.report.words.phrases import printable

if TYPE_CHECKING:
    import xarray as xr


def audit_findings(results: xr.Dataset) -> dict[str, list[str]]:
    """The messages on each dataset that has any. Grids of the first release have no audit."""
    if "audit" not in results:
        return {}
    texts = zip(labels(results, "dataset"), read(results, "audit", "dataset"), strict=True)
    found = {name: [printable(each["message"]) for each in json.loads(text or "[]")] for name, text in texts}
    return {name: messages for name, messages in found.items() if messages}
