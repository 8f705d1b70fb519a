"""Each kind of page in a real browser: on paper, and on a phone."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from dgse.report.api import report_of
from dgse.report.blocks import Curve, Figure, Section, TableBlock
from dgse.report.evaluation import evaluation_report
from dgse.report.page import write_page
from tests.report.grids import make_grid, noisy

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and shutil.which("pdftotext") and shutil.which("pdftoppm")),
    reason="needs Chromium and Poppler",
)

METHODS = [
    *("single", "bagging", "subclass_equidistant", "subclass_distance", "subclass_mi", "勾配ブースティング"),
    *(f"a_pipeline_that_scales_{step}_and_then_fits_a_forest" for step in ("rows", "columns", "both")),
]
CLASSES = [
    "りんご",
    "みかんとオレンジ",
    *(f"Customer complaint about {what} (escalated to a manager)" for what in "ABC"),
]
# Gives, for each width of frame, the tables and figures that are cut off without saying so.
MEASURE = """<script>onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, isCut = box => box.scrollWidth > box.clientWidth + 1;
    page.querySelectorAll("details").forEach(details => details.open = true);
    const hasCue = ({previousElementSibling: cue}) => cue?.matches(".cue") && cue.offsetHeight;
    found[frame.width] = [page.documentElement, ...page.querySelectorAll(".scroll")]
      .filter(box => isCut(box) && !hasCue(box)).map(box => box.innerText.slice(0, 80));
  }
  document.body.textContent = JSON.stringify(found);
}</script>"""


def chromium(folder, *arguments):
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    options = [
        *("--headless", "--no-first-run", f"--user-data-dir={folder / 'profile'}"),
        *(f"--disable-{feature}" for feature in quiet),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    return output_of(CHROMIUM, *options, *arguments).decode()


def output_of(*command):
    return subprocess.run(command, capture_output=True, check=True, timeout=300).stdout


def squeezed(text):
    return re.sub(r"\s", "", text)


def every_block(blocks):
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from every_block([*block.summary, *block.details])


@pytest.fixture(scope="module")
def reports(choice):
    """By kind, a function that builds the report afresh."""
    means = np.random.default_rng(0).uniform(0.6, 0.9, (2, len(METHODS)))
    ensembles = make_grid(noisy(means, 3), datasets=["売上データ", "d1"], methods=METHODS, classes=CLASSES)
    features = make_grid(
        noisy(np.full((1, 3, 2), 0.8), 3),
        methods=["pam", "anova", "all"],
        k=[5, 10],
        classes=[f"c{n}" for n in range(26)],
    )
    return {
        "ensembles": lambda: report_of(ensembles, "accuracy"),
        "features": lambda: report_of(features, "accuracy"),
        "choice": lambda: report_of(choice, "accuracy"),
        "evaluation": lambda: evaluation_report(choice.evaluation),
    }


@pytest.fixture(scope="module")
def pages(reports, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for kind, build in reports.items():
        write_page(build(), folder / f"{kind}.html")
    return folder


@pytest.mark.parametrize("kind", ["ensembles", "features", "choice", "evaluation"])
def test_paper_has_every_table_and_figure(kind, reports, pages):
    pdf = pages / f"{kind}.pdf"
    chromium(pages, f"--print-to-pdf={pdf}", "--no-pdf-header-footer", (pages / f"{kind}.html").as_uri())
    sheets = [squeezed(sheet) for sheet in output_of("pdftotext", "-raw", pdf, "-").decode().split("\f")]
    paper, blocks = "".join(sheets), list(every_block(reports[kind]().blocks))
    tables = [block for block in blocks if isinstance(block, TableBlock)]
    assert len(tables) >= 3
    for table in tables:
        first_row = "".join(column.cells[0].text + column.cells[0].detail for column in table.columns()[:2])
        opening = squeezed(table.title), squeezed(first_row)
        assert any(all(text in sheet.replace("↓", "") for text in opening) for sheet in sheets), table.title
        for column in table.columns():
            texts = [column.heading, *(cell.text + cell.detail for cell in column.cells)]
            assert [text for text in texts if squeezed(text) not in paper] == []
    assert all(squeezed(block.title) in paper for block in blocks if isinstance(block, Figure | Curve))
    titles = tuple(squeezed(block.title) for block in blocks if getattr(block, "title", ""))
    assert not [sheet[-40:] for sheet in sheets if sheet.endswith(titles)]
    if kind == "ensembles":
        [diagram] = [sheet for sheet in sheets if "Critical-differencediagram" in sheet]
        named = diagram.partition("Meanrank(1isbest)")[2].partition("Gainof")[0]
        assert len(set(re.findall(r"(\D+)\(\d\.\d\d\)", named))) == len(METHODS)
    if kind == "evaluation":
        # The first page as raw RGB. The matrix's right answers are blue blocks, wider than any line.
        picture = output_of("pdftoppm", "-r", "40", "-l", "1", pdf).split(b"\n", 3)[3]
        red, _, blue = np.frombuffer(picture, np.uint8).reshape(-1, 3).T.astype(int)
        is_shaded = (blue - red > 50) & (red > 100)
        assert np.convolve(is_shaded & (np.diff(red, prepend=0) == 0), np.ones(6), "valid").max() == 6


def test_no_screen_cuts_a_table_or_figure_without_a_cue(reports, pages):
    frames = [
        f'<iframe width="{width + number}" height="800" srcdoc="{html.escape(page)}"></iframe>'
        for number, page in enumerate((pages / f"{kind}.html").read_text("utf-8") for kind in reports)
        for width in (387, 700, 1200)
    ]
    (pages / "frames.html").write_text('<meta charset="utf-8">' + MEASURE + "".join(frames), "utf-8")
    dom = chromium(pages, "--hide-scrollbars", "--dump-dom", (pages / "frames.html").as_uri())
    cut = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert len(cut) == len(frames)
    assert {width: texts for width, texts in cut.items() if texts} == {}
