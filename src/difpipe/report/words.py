"""Counts and figures as a reader sees them."""

from datetime import datetime

from difpipe.verdicts.scale import signed


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float, sign: bool = True) -> str:
    if value != value:
        return "–"
    return signed(value) if sign else f"{value:.2f}"


def estimate(value: float, se: float, sign: bool = True) -> str:
    return figure(value, sign) + (f" ({se:.2f})" if se > 0 else "")


def moment(iso: str) -> str:
    return datetime.fromisoformat(iso).strftime("%Y-%m-%d %H:%M %Z").strip()
