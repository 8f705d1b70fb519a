"""Add the README, the changelog and the notebooks to the site, beside the other pages."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md", "CITATION.cff": "CITATION.cff"}


def on_files(files, config):
    notebooks = (path.relative_to(ROOT).as_posix() for path in ROOT.glob("notebooks/*.ipynb"))
    for source, name in (OUTSIDE | {path: path for path in notebooks}).items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))


def on_page_markdown(markdown, **_):
    """The links are written for the repository, in which docs/ is a level down."""
    for written, in_site in ("docs/", ""), ("../README.md", "index.md"), ("../", ""):
        markdown = markdown.replace(f"]({written}", f"]({in_site}")
    return markdown
