"""A verdict's reasons, in plain sentences. A row is one of those that `flags.flag_items` gathers."""

from math import exp
from typing import Any

from difpipe.core.tables import Status
from difpipe.verdicts.omitted import omitted_sentence
from difpipe.verdicts.scale import MODERATE, NAMES, signed

METHODS = {"mh": "MH", "mimic": "MIMIC"}


def explain(row: Any) -> str:
    sentences = [_finding(row), _slopes(row), _disagreement(row), *_missing(row)]
    return " ".join(filter(None, sentences))


def _classed(row: Any) -> list[str]:
    return [method for method in METHODS if getattr(row, f"{method}_class")]


def _result(row: Any, method: str) -> str:
    effect = getattr(row, f"{method}_effect")
    dif_class = getattr(row, f"{method}_class")
    # Without this, class A beside a larger effect than the other method's B reads as a mistake.
    why = ", not significant" if dif_class == "A" and abs(effect) > MODERATE[row.scale] else ""
    return f"{METHODS[method]} gives class {dif_class} ({NAMES[row.scale]} {signed(effect)}{why})"


def _finding(row: Any) -> str:
    if row.verdict == "clear":
        return "Large DIF is ruled out."
    if row.verdict == "not_analysed":
        return "Not analysed."
    if row.verdict == "inconclusive":
        wide = [METHODS[method] for method in _classed(row) if not getattr(row, f"{method}_inside")]
        if not wide:
            return "No DIF was shown, but the evidence is incomplete."
        return f"No DIF was shown, but large DIF is not ruled out by {' or '.join(wide)}."
    results = " and ".join(_result(row, method) for method in _classed(row))
    if row.favours and (row.mh_flagged or row.mimic_flagged):
        other = row.focal if row.favours == row.reference else row.reference
        verb = "seems to favour" if row.explained_away else "favours"
        return f"On {row.variable}, the item {verb} “{row.favours}” over “{other}”: {results}."
    return results and f"{results}."


def _slopes(row: Any) -> str:
    if not row.nonuniform:
        return ""
    sharpness = "more" if row.log_slope_ratio > 0 else "less"
    return (
        f"The DIF is non-uniform: the item tells high from low ability {sharpness} sharply for “{row.focal}” "
        f"than for “{row.reference}” (slope ratio {exp(row.log_slope_ratio):.2f}), "
        "so the gap between them depends on ability."
    )


def _disagreement(row: Any) -> str:
    if not row.disputed:
        return row.one_variable
    return omitted_sentence(
        row.variable, row.omitted_variable, row.omitted_bias, row.gap, MODERATE[row.scale]
    )


def _missing(row: Any) -> list[str]:
    """Which method gave no class, why, and what follows."""
    classed = _classed(row)
    if not classed and row.mh_note and row.mimic_status in ("", row.mh_status):
        return [row.mh_note]
    sentences = []
    for method, name in METHODS.items():
        if method in classed:
            continue
        status = getattr(row, f"{method}_status")
        reason = getattr(row, f"{method}_note") or _reason(method, status)
        consequence = f", so {METHODS[classed[0]]} decides" if classed else ""
        sentences.append(f"{name} gives no class{consequence}: {reason.rstrip('.')}.")
    return sentences


def _reason(method: str, status: str) -> str:
    if status == Status.OK:
        return "the model has no scale for classes"
    if status:
        return f"its status is {status}"
    return "it does not test interactions" if method == "mh" else "it was not run with all variables together"
