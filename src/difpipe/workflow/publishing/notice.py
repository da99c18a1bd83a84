"""Mark results as out of date, where their readers will see it, from when a run starts until it succeeds."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from difpipe.report.run import OFFICE_FILES, REPORT
from difpipe.workflow.files import atomic

NOTICE = "OUT_OF_DATE.txt"
# A banner would mean unpacking an office file, and every office program shows a file's name.
# The page is renamed only where there is no room to write it again.
MARKED = {name: name.replace(".", ".OUT_OF_DATE.") for name in (*OFFICE_FILES, REPORT)}
WARNING = (
    "These results are out of date. A run to replace them has failed or has not finished. "
    "Run difpipe again before you use them."
)
BANNER = (
    '<p role="alert" style="margin:0;padding:1em;border:.3em solid #000;background:#ffe14d;color:#000;'
    f'font:bold 1.1em sans-serif">{WARNING}</p>'
).encode()


def without_banner(page: bytes) -> bytes:
    return page.replace(BANNER, b"", 1)


def places(output: Path) -> list[Path]:
    """Where an output is now: under its own name, under its marked name, both or nowhere."""
    marked = [output.with_name(MARKED[output.name])] if output.name in MARKED else []
    return [path for path in (output, *marked) if path.is_file()]


def post_notice(folder: Path, outputs: Collection[str], reasons: list[str]) -> None:
    """The tables keep their names and their content, because programs and later cycles read them."""
    renamed = list(OFFICE_FILES)
    # Not written atomically: on a full disk, even an empty file of this name gives the warning.
    with suppress(OSError):
        (folder / NOTICE).write_text("\n- ".join([WARNING, *reasons]) + "\n", encoding="utf-8")
    try:
        page = without_banner((folder / REPORT).read_bytes())
        with atomic(folder / REPORT) as partial:
            partial.write_bytes(re.sub(rb"<body[^>]*>", lambda body: body[0] + BANNER, page, count=1))
    except OSError:
        renamed.append(REPORT)
    for name in renamed:
        if name in outputs and places(folder / name) == [folder / name]:
            (folder / name).rename(folder / MARKED[name])
