"""The rules that produced the classes, recorded with a sentence on each."""

import pandas as pd

from difpipe.core.classes import ALPHA, DELTA_PER_LOGIT
from difpipe.core.design import Design
from difpipe.core.rules import ClassRules, MinGroup
from difpipe.mh.settings import MHSettings

_SCORES = {
    "total": "their total score, the studied item included, among those who answered the same "
    "operational items",
    "equated": "their total score, the studied item included, equated through item response curves",
    "outside": "the outside score {name}, among those whose booklets have the same operational items",
}
_LEVELS = {
    "thin": "each score was a level",
    "quartiles": "scores were grouped into quartiles",
    "deciles": "scores were grouped into deciles",
    "two_adjacent": "every two adjacent scores were a level",
    "four_adjacent": "every four adjacent scores were a level",
}
_REFINEMENTS = {
    "none": "The matching score was not refined.",
    "two_pass": "A second pass took each comparison's class C items out of its total.",
    "iterate": "Class C items were taken out of the total until it settled, in at most {passes} passes.",
}
_NOT_REACHED = {
    "excluded": "An item that was not reached was left out of its own table and of the total.",
    "wrong": "An item that was not reached was left out of its own table, and was wrong in the total.",
}


def rules_table(
    settings: MHSettings, classes: ClassRules, method: str, design: Design | None
) -> pd.DataFrame:
    """`method` is the Matching's."""
    refine = "none" if settings.passes == 1 else settings.refine.replace("auto", "two_pass")
    score = _SCORES[method].format(name=settings.outside_score)
    (delta_b, delta_c), (smd_b, smd_c) = classes.delta, classes.smd
    test = ""
    if classes.c_test is not None:
        by_design = "" if design is None else " (read as the same point of t)"
        test = f" and (|delta| − {delta_b:g})/SE exceeds {classes.c_test:g}{by_design}"
    binary = (
        f"Delta is −{DELTA_PER_LOGIT} times the log odds ratio. A binary item is class A if |delta| is under "
        f"{delta_b:g} or not significant, class C if it is at least {delta_c:g}{test}, and otherwise class B."
    )
    polytomous = (
        f"A polytomous item is class A if its standardized mean difference is at most {smd_b} item SDs or "
        f"not significant, class C if it is above {smd_c}, and otherwise class B."
    )
    least = MinGroup.of(settings.min_group)
    rules = [
        ("matching_score", method, f"People were matched on {score}."),
        ("matching", settings.matching, f"In matching, {_LEVELS[settings.matching]}."),
        ("refine", refine, _REFINEMENTS[refine].format(passes=settings.passes)),
        ("not_reached", settings.not_reached, _NOT_REACHED[settings.not_reached]),
        ("min_group", least.focal, f"An item needed {least}, counting those who were matched."),
        ("standard_errors", *_standard_errors(design)),
        ("binary_classes", f"{delta_b:g}, {delta_c:g}", binary),
        ("polytomous_classes", f"{smd_b}, {smd_c}", polytomous),
        ("alpha", ALPHA, f"Significant means an unadjusted two-sided p under {ALPHA}."),
    ]
    rows = [(rule, str(value), description) for rule, value, description in rules]
    return pd.DataFrame(rows, columns=["rule", "value", "description"], dtype="str")


def _standard_errors(design: Design | None) -> tuple[str, str]:
    if design is None:
        return "simple random sample", (
            "Standard errors assume a simple random sample. The test is Mantel and Haenszel's χ² with a "
            "continuity correction, or Mantel's χ² for a polytomous item."
        )
    source = "linearization" if design.multipliers is None else "estimating again in each replicate"
    return design.description, f"Standard errors came from {source} ({design.description}), with t tests."
