"""The table in README.md, in which each benchmark owns its rows and its line on the hardware."""

import os
import platform
import re
from datetime import date
from pathlib import Path

from benchmarks.harness import Result, threads

PAGE = Path(__file__).with_name("README.md")
START, END = "<!-- benchmarks:start -->", "<!-- benchmarks:end -->"
COLUMNS = (
    *("Benchmark", "Case", "Through", "difpipe", "Peer", "Peer's time"),
    *("Ratio", "Target", "Answers", "Peak memory", "Outcome"),
)
HEADER = ["| " + " | ".join(COLUMNS) + " |", "|---" * len(COLUMNS) + "|"]


def row(module: str, result: Result) -> str:
    answers = "" if result.agrees is None else "agree" if result.agrees else "differ"
    memory = "" if result.peak_mib is None else f"{result.peak_mib:,.0f} MiB"
    cells = [
        f"`{module}`",
        result.case,
        result.interface,
        _duration(result.seconds),
        result.peer,
        _duration(result.peer_seconds),
        _ratio(result.speedup, "{}× faster", "{}× its time"),
        _ratio(result.target, "at least {}× faster", "at most {}× its time"),
        ": ".join(filter(None, [answers, result.note])),
        memory + ("" if result.limit_mib is None else f" (limit {result.limit_mib:,.0f})"),
        _outcome(result),
    ]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def rewrite(module: str, results: list[Result], page: Path = PAGE) -> None:
    """Replace one benchmark's lines between the markers, and keep the rest of the page."""
    text = page.read_text(encoding="utf-8") if page.exists() else "# Benchmarks\n"
    if START not in text:
        text += f"\n{START}\n{END}\n"
    before, old, after = re.split(f"{START}|{END}", text)
    lines = [line for line in old.splitlines() if _owner(line) not in ("", module)]
    lines += [*(row(module, result) for result in results), f"- `{module}`: {hardware()}"]
    lines.sort(key=_owner)
    rows, machines = ([line for line in lines if line.startswith(mark)] for mark in "|-")
    block = "\n".join([START, "", *HEADER, *rows, "", "Measured on:", "", *machines, "", END])
    page.write_text(before + block + after, encoding="utf-8")


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}; "
        f"threads for each side: {threads()}; {date.today()}"
    )


def _owner(line: str) -> str:
    found = re.match(r"[|-] `(\w+)`", line)
    return found[1] if found else ""


def _outcome(result: Result) -> str:
    if result.misses:
        return f"**missed** ({', '.join(result.misses)})"
    return "" if result.target is None and result.limit_mib is None else "met"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(seconds * 1000)} ms"


def _ratio(speedup: float | None, faster: str, slower: str) -> str:
    if speedup is None:
        return ""
    return faster.format(_figure(speedup)) if speedup > 1 else slower.format(_figure(1 / speedup))
