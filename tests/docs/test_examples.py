import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["extending.md"])
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch, capsys):
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    for block in blocks:
        exec(compile(block, page, "exec"), vars(notebook))
    assert blocks
    assert "wine" in capsys.readouterr().out
