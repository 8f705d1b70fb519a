"""The examples in the manual run as they are written."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = [
    pytest.param(code, id=f"{page}-{number}")
    for page in ("feature-selection", "pam")
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(encoding="utf-8"), re.DOTALL)
    )
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, capsys):
    pyplot.switch_backend("agg")
    names = {"__name__": "__main__"}
    exec(code, names)
    pyplot.close("all")
    assert capsys.readouterr().out
    if "results" in names:
        assert (names["results"].accuracy > 0.8).all()
