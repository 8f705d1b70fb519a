import base64
import json
import os
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from dgse.report import check_replaceable, verdict, write_report
from tests.report.grids import make_grid, noisy, with_score, with_status

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, grid, folder):
        super().__init__()
        self.tags, self.attributes, self.text, self.pictures = set(), set(), "", {}
        write_report(grid, folder / "report.html")
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.attributes.update(attributes)
        if "src" in attributes:
            svg = base64.b64decode(
                attributes["src"].removeprefix("data:image/svg+xml;base64,"), validate=True
            )
            texts = ElementTree.fromstring(svg).findall(".//{*}text")
            self.pictures[attributes["alt"]] = [text.text for text in texts]

    def handle_data(self, data):
        self.text += data


def test_the_page_leads_with_the_verdict_and_needs_nothing_else(tmp_path):
    grid = make_grid(noisy([[0.7, 0.9]] * 2))
    page = Page(grid, tmp_path)
    assert page.text.index(verdict(grid).split(".")[0]) < page.text.index("Scores")
    assert "2 / 0 / 0" in page.text
    assert len(page.pictures) == 5
    assert not page.tags & {"script", "link", "iframe"}
    assert "href" not in page.attributes
    assert os.listdir(tmp_path) == ["report.html"]


def test_names_labels_and_errors_stay_text(tmp_path):
    names = ["<script>x_y</script>", '" onclick="x', "数据 $a_$ {{ 1 }} &amp; नाम"]
    grid = make_grid(noisy(np.full((2, 3), 0.8)), datasets=names[:2], methods=names, classes=[*names, "a\0b"])
    grid = with_status(grid, "failed", "<blink>no</blink>", dataset=0, method_name=0, fold=0)
    grid = with_score(grid, "<marquee>", 0.5)
    grid["audit"] = "dataset", [json.dumps([{"kind": "leak", "message": "<u>leak"}]), "[]"]
    grid["chosen_params"] = grid["error"].copy(data=np.full(grid["error"].shape, json.dumps({"<s>": "<q>"})))
    page = Page(grid, tmp_path)
    assert not page.tags & {"script", "blink", "marquee", "u", "s", "q"}
    assert "onclick" not in page.attributes
    assert all(name in page.text for name in [*names, "<blink>no</blink>", "<marquee>", "<u>leak", "<s>=<q>"])
    assert set(page.pictures[next(alt for alt in page.pictures if alt.startswith("Class tree"))]) >= {
        *names,
        r"a\x00b",
    }


ONE = make_grid(noisy([[0.8, 0.9]]))
FEATURES = make_grid(noisy([[[0.7, 0.8], [0.9, 0.95]]]), methods=["all", "pam"], k=[5, 10])


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        (make_grid([[[0.8]]], classes=["no", "yes"]), "Accuracy (%) on one fold"),
        (ONE.isel(dataset=0, method_name=1, fold=0), "no rival"),
        (make_grid(noisy([[0.8, 0.9]]), classes=[f"{n}" * 30 for n in range(40)]), "40 classes"),
        (with_status(make_grid(noisy([[0.8, 0.9]] * 2)), "pending"), "40 still pending"),
        (with_status(ONE, "failed", "Out of memory"), "Out of memory"),
        (FEATURES, "predictions of pam, k = 10"),
        (FEATURES, "5 columns that pam kept most often at k = 5"),
        (FEATURES.sel(k=5), "predictions of pam, k = 5"),
        (with_status(FEATURES, "skipped"), "every k is above"),
    ],
)
def test_unusual_grids(tmp_path, grid, expected):
    text = Page(grid, tmp_path).text
    assert expected in text
    assert "nan" not in text.split()


def test_the_callers_matplotlib_settings_neither_matter_nor_change(tmp_path):
    write_report(ONE, tmp_path / "plain.html")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        write_report(ONE, tmp_path / "styled.html")
        assert matplotlib.rcParams["text.usetex"]
    assert (tmp_path / "plain.html").read_bytes() == (tmp_path / "styled.html").read_bytes()


def test_only_dgses_own_reports_are_replaceable(tmp_path):
    path = tmp_path / "report.html"
    check_replaceable(path)
    write_report(with_status(ONE, "pending"), path)
    check_replaceable(path)
    path.write_text("<!DOCTYPE html>\n<title>Feature selection · dgse</title>", "utf-8")  # the first release
    check_replaceable(path)
    path.write_text("<title>My notes on dgse</title>")
    with pytest.raises(FileExistsError, match="dgse did not write it"):
        check_replaceable(path)


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(OSError, match=r"report\.html"):
        write_report(with_status(ONE, "pending"), tmp_path / "report.html")
    assert os.listdir(tmp_path) == ["report.html"]
