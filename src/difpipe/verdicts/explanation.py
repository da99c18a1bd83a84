"""A verdict's reasons, in plain sentences. A row is one of those that `flags.flag_items` gathers."""

from math import exp
from typing import Any

from difpipe.core.rules import BY_PROBABILITY
from difpipe.core.tables import Status
from difpipe.verdicts.certainty import favouring, in_words, percent
from difpipe.verdicts.omitted import omitted_sentence
from difpipe.verdicts.scale import NAMES, signed

METHODS = {"mh": "MH", "mimic": "MIMIC"}
NEITHER = "Not listed, and not cleared."


def explain(row: Any) -> str:
    if row.verdict == "clear":
        sentences = ["Large DIF is ruled out."]
    elif row.verdict == "not_analysed":
        sentences = ["Not analysed."]
    elif row.uniform or row.nonuniform:
        sentences = [_uniform(row), _slopes(row), _results(row), _disagreement(row)]
    else:
        sentences = _not_listed(row)
    return " ".join(filter(None, [*sentences, *_missing(row)]))


def _classed(row: Any) -> list[str]:
    return [method for method in METHODS if getattr(row, f"{method}_class")]


def _result(row: Any, method: str) -> str:
    effect = getattr(row, f"{method}_effect")
    dif_class = getattr(row, f"{method}_class")
    # Without this, class A beside a larger effect than the other method's B reads as a mistake.
    why = ", not significant" if dif_class == "A" and abs(effect) > row.moderate else ""
    return f"{METHODS[method]} gives class {dif_class} ({NAMES[row.scale]} {signed(effect)}{why})"


def _results(row: Any) -> str:
    results = " and ".join(_result(row, method) for method in _classed(row))
    return results and f"{results}."


def _uniform(row: Any) -> str:
    if not row.uniform:
        return ""
    if not row.favours:
        return f"On {row.variable}, MH and MIMIC find effects in opposite directions."
    other = row.focal if row.favours == row.reference else row.reference
    verb = favouring(0.0 if row.explained_away else row.uniform_probability)
    expected, low, high = map(signed, (row.expected_effect, row.expected_low, row.expected_high))
    return (
        f"On {row.variable}, the item {verb} “{row.favours}” over “{other}”. "
        f"{_probability(row.uniform_probability)} Its expected {NAMES[row.scale]} is "
        f"{expected} (90% range {low} to {high})."
    )


def _probability(probability: float) -> str:
    return f"The probability of a true effect of class B or more is {percent(probability)}."


def _slopes(row: Any) -> str:
    if not row.nonuniform:
        return ""
    sharpness = "more" if row.slopes_log_ratio > 0 else "less"
    probability = row.nonuniform_probability
    return (
        f"Non-uniform DIF is {in_words(probability)} ({percent(probability)}): the item tells high from low "
        f"ability {sharpness} sharply for “{row.focal}” than for “{row.reference}” "
        f"(slope ratio {exp(row.slopes_log_ratio):.2f}), so the gap between them depends on ability."
    )


def _not_listed(row: Any) -> list[str]:
    if row.explained_away:
        return [_results(row), _disagreement(row)]
    if row.unsupported:
        why = "The model finds less than MH does, over all the variables together. The total may match badly."
        return [NEITHER, _results(row), why]
    if row.mh_flagged or row.mimic_flagged:
        return [NEITHER, _results(row), _passed_over(row.uniform_probability), _disagreement(row)]
    if row.slopes_flagged:
        return [NEITHER, "The gap may depend on ability.", _passed_over(row.nonuniform_probability)]
    if row.probability > BY_PROBABILITY.probability:
        return [NEITHER, _results(row), _probability(row.probability)]
    if not all(getattr(row, f"{method}_inside") for method in _classed(row)):
        return ["No DIF was shown, but the data are too few to rule out large DIF."]
    return ["No DIF was shown, but the evidence is too weak or incomplete to clear the item."]


def _passed_over(probability: float) -> str:
    if not probability <= BY_PROBABILITY.probability:
        return f"The programme's rule does not list it. {_probability(probability)}"
    return (
        "Beside this comparison's other items, that is probably chance or a smaller effect. "
        + _probability(probability)
    )


def _disagreement(row: Any) -> str:
    if row.explained_away:
        return (
            f"This echoes the item's finding on {row.under_variable} (“{row.under_focal}”), which goes with "
            f"{row.variable}. Once that is allowed for, little is left."
        )
    return omitted_sentence(row.variable, row.omitted_variable, row.omitted_bias, row.gap, row.moderate)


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
