"""The examples in the user docs run: each page from top to bottom, in one folder and one namespace.

Python blocks run whole, and those with prompts as doctests. Of a shell block, the dgse commands run, and
must succeed unless they end in `# exits N`. A block whose first line is `# NAME.EXT` is saved as that file.
"""

import doctest
import re
import shlex
import shutil
import sys
import textwrap
from functools import cache
from types import ModuleType

import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from dgse.cli.main import cli
from dgse.data.catalog import CATALOG_NAMES
from tests.clusters import ROOT, Processes
from tests.docs.tables import write_tables

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# It trains on digits at full size.
SLOW_PAGES = {"README", "clusters", "recipes"}
BUNDLED = {"iris", "wine", "digits", "breast_cancer"}
DOWNLOADED = "|".join(sorted(set(CATALOG_NAMES) - BUNDLED))
# The only examples that are left out. Other programs (pip, make, helm, kubectl, the benchmarks) are not run.
NEEDS_A_NETWORK = re.compile(
    rf"""\b(?:s3|gs|az|https?)://(?!localhost|127\.0\.0\.1)|openml:|--preset|preset=|text.encoder
    |(?:load_dataset|sweep_\w+|_model)\(\[?(?:"\w+",\ )*"(?:{DOWNLOADED})"
    |^dgse\ \w+\ (?:[^-\s]\S*\ )*(?:{DOWNLOADED})(?:\s|$)""",
    re.VERBOSE,
)
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
SCHEDULER = re.compile(r"(?:tcp|tls)://[\w.-]+:8786")


def examples(page):
    """Each as its kind, its text, and the line of the page on which its block starts."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, body, line = block[2], textwrap.dedent(block[3]), text.count("\n", 0, block.start(3))
        if FILE_NAME.match(body):
            yield "file", body, line
        elif language in ("python", "pycon"):
            yield "python", body, line
        elif language in ("", "sh", "bash", "shell", "console"):
            lines = body.replace("\\\n", " ").splitlines()
            # Where a block has prompts, its other lines are output.
            for command in [line for line in lines if line.startswith("$ ")] or lines:
                command = re.sub(r"^python -m dgse\.?", "dgse ", command.removeprefix("$ "))
                if command.startswith("dgse "):
                    yield "command", command, line


def runnable(page):
    return [example for example in examples(page) if not NEEDS_A_NETWORK.search(example[1])]


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """Returns a real scheduler with one worker, which starts when a page first names one."""
    with Processes(tmp_path_factory.mktemp("scheduler")) as processes:

        @cache
        def started():
            process = processes.scheduler()
            processes.worker(process.address, threads=2)
            return process

        yield started


def run_command(line):
    words = shlex.split(line, comments=True)[1:]
    options = {option.name for option in cli.commands[words[0]].params} if words[0] in cli.commands else ()
    if "workers" in options and not re.search("--workers|--scheduler", line):
        words.append("--workers=0")  # The same results, without starting processes for each command.
    if words[0] == "choose" and "--repeats" not in line:
        words[1:1] = "--folds=3", "--repeats=1"  # A table this small would get 30 folds.
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    expected = re.search(r"# exits (\d+)", line)
    assert result.exit_code == (int(expected[1]) if expected else 0), f"{line}\n{result.output}"


def run_python(code, names, page, line):
    if not code.startswith(">>>"):
        exec(compile("\n" * line + code, page, "exec"), names)
        return
    session = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
    session.globs = names
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(session, clear_globs=False).failed == 0


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.slow] if page.stem in SLOW_PAGES else [])
        for page in PAGES
        if runnable(page)
    ],
)
def test_the_examples_of_a_page_run_in_order(page, scheduler, tmp_path, monkeypatch):
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    pyplot.switch_backend("agg")
    write_tables(tmp_path, page.read_text(encoding="utf-8"))
    for kind, text, line in runnable(page):
        text = SCHEDULER.sub(lambda _: scheduler().address, text)
        if "scheduler.json" in text:
            shutil.copy(scheduler().file, "scheduler.json")
        if kind == "file":
            name = FILE_NAME.match(text)
            (tmp_path / name[1]).write_text(text[name.end() :], encoding="utf-8")
        elif kind == "command":
            run_command(text)
        else:
            run_python(text, vars(notebook), page, line)
    pyplot.close("all")
