"""Fill a template, and write it as one HTML file in which users' names stay text."""

import os
from typing import Any

from dgse.report.words.phrases import counted, p_text, printable, sentence_case
from dgse.support.files import replacing


def write_page(template: str, path: str | os.PathLike[str], contents: dict[str, Any]) -> None:
    """`template` is a file in templates/ that extends base.html.j2."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dgse.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=printable, p=p_text, counted=counted, sentence_case=sentence_case)
    page = environment.get_template(template).render(contents)
    with replacing(path) as draft:
        draft.write_bytes(page.encode())
