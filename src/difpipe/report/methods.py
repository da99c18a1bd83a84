"""A methods section, written from the settings and rules that a test was analysed with."""

from dataclasses import replace

from difpipe.consequences.lean import LEAN_ALPHA
from difpipe.core.classes import ALPHA, DELTA_PER_LOGIT
from difpipe.core.privacy import FEWEST
from difpipe.core.rules import BY_PROBABILITY, MinGroup
from difpipe.core.tables import listed
from difpipe.report.run import Settings
from difpipe.verdicts.findings import Findings
from difpipe.verdicts.flags import MOST_DOUBT

MODELS = {
    "2pl": "a two-parameter logistic model, generalized partial credit for polytomous items",
    "3pl": "a three-parameter logistic model, with a lower asymptote that the groups shared for each binary "
    "item that could be guessed, and generalized partial credit for polytomous items",
    "rasch": "a Rasch model, partial credit for polytomous items",
    "linear": "a linear factor model of the item scores, which gives significance tests but no classes",
}
STRATEGIES = {
    "dftd": "each item in turn anchored all variables, the items with the {ranking} became each variable's "
    "anchors, and the other items were tested against them (parallel DIF-free-then-DIF)",
    "sp": "each item was tested against all other anchors, and significant items were dropped from each "
    "variable's anchors in rounds (parallel scale purification)",
    "dsp": "scale purification started from the anchors of DIF-free-then-DIF (dual-scale purification)",
    "sparse": "no anchors were needed: most effects were taken to be small, and each was tested with the "
    "scale and the other effects averaged over their posterior",
    "constant": "items were tested against anchors named in advance",
    "single_dftd": "DIF-free-then-DIF was run on one grouping variable at a time, for comparison only",
    "single_constant": "named anchors were used with one grouping variable at a time, for comparison only",
}
RANKINGS = {"mean_p": "highest mean p-value", "mean_absolute": "smallest mean absolute effect"}
BUNDLES = (
    "Items that share a label, such as a passage, formed a bundle. Its effect was the sum of their MH score "
    "differences, against the operational items outside it, with a standard error from their covariance. It "
    "was listed if it cost a group as much as a typical class C item and, without its largest item, still "
    f"leaned one way at the {LEAN_ALPHA} level, allowing for the other items' small effects."
)
CONSEQUENCES = (
    "Gaps between groups, in SDs of everyone's score, were found with and without the listed operational "
    "items, or those that the board dropped. Their standard errors take these items as given."
)
CUTS = (
    " Each group's share at or above each cut was found likewise, with the cut moved to the whole score that "
    "best kept the overall share."
)
PRIVACY = (
    f"Figures on fewer than {FEWEST} people were withheld. Where a difference between groups could have left "
    "so few, counts were given in tens, and descriptive figures were blurred by a few people."
)


def describe_methods(findings: Findings, settings: Settings, *, pooled: bool) -> tuple[str, ...]:
    """Paragraphs. They hold no count of people or items, so tests that were analysed alike share them."""
    rules = findings.rules
    on_classes = rules["rule"].str.contains("classes|alpha")
    paragraphs = [
        _groups(findings),
        "Each item was tested with the Mantel-Haenszel (MH) procedure. "
        + " ".join(rules["description"][~on_classes]),
        " ".join(rules["description"][on_classes]),
        _mimic(findings, settings),
        _probabilities(findings),
        _verdicts(findings),
        BUNDLES * bool(len(findings.bundles)),
        CONSEQUENCES + CUTS * bool(len(findings.consequences)),
        "Estimates from this and earlier cycles were pooled by inverse variance, for each method apart, "
        "and judged by the same rules. Pooling does not change a cycle's verdicts." * pooled,
        PRIVACY,
    ]
    return tuple(filter(None, paragraphs))


def _groups(findings: Findings) -> str:
    comparisons = [
        f"{variable} ({listed(rows['focal'], 100)} against {rows['reference'].iloc[0]})"
        for variable, rows in findings.sizes.groupby("variable", sort=False)
    ]
    reasons = findings.exclusions["reason"].tolist()
    left_out = f"The grounds for leaving people out were: {'; '.join(reasons)}. " * bool(reasons)
    field_test = "Field-test items were tested, but were in no matching total and were never anchors. "
    design = f"Estimates and standard errors follow the sample design: {findings.design}."
    return (
        f"Items were examined for differential item functioning (DIF) by {listed(comparisons, 100)}. "
        f"{left_out}{field_test * bool((findings.items['role'] == 'field_test').any())}"
        f"{design if findings.design else 'The data were unweighted.'} "
        "A negative effect means that the item is harder for the focal group, named first."
    )


def _mimic(findings: Findings, settings: Settings) -> str:
    if findings.mimic.empty:
        return ""
    fit, anchors = settings.fit, settings.anchors
    codes, in_logits = set(findings.notes["code"]), findings.mimic["delta"].notna().any()
    sentences = [
        "Items were also tested with a multiple-indicators multiple-causes (MIMIC) model, in which the "
        "grouping variables predict ability and have direct effects on the items. It was "
        f"{MODELS[findings.mimic['model'].iloc[0]]}."
    ]
    if fit.chooses_model:
        shown = "showed" if "guessing" in codes else "showed no"
        sentences.append(f"That model was chosen because the responses {shown} guessing.")
    if "flexible_ability" in codes:
        sentences.append(
            "Ability could be skewed in each group (a sinh-arcsinh distribution), and a share of each group "
            "could answer at random."
        )
    if in_logits:
        spread = "could differ between" if fit.spread == "free" else "was held equal across"
        sentences.append(f"The spread of ability {spread} groups.")
    if fit.interactions:
        sentences.append(f"It included the interactions {listed(map(' × '.join, fit.interactions), 100)}.")
    if findings.sizes["n_unknown"].any():
        kept = f"kept, unless most of their values were unknown or fewer than {FEWEST} lacked that one"
        fate = kept if fit.unknown == "keep" else "left out"
        sentences.append(f"People with an unknown grouping value were {fate}.")
    sentences.append(f"An effect was estimated where an item had at least {MinGroup.of(fit.min_group)}.")
    for method in findings.mimic["method"].unique():
        strategy = STRATEGIES.get(method, "that strategy chose the anchors")
        sentences.append(f"In {method}, {strategy.format(ranking=RANKINGS[anchors.ranking])}.")
    chosen = findings.mimic[(findings.mimic["method"] == "dftd") & findings.mimic["anchor"]]
    if len(chosen):
        counts = sorted(set(chosen.groupby(["variable", "focal"]).size()))
        sentences.append(f"With dftd, each variable had {' or '.join(map(str, counts))} anchors.")
    if findings.mimic["anchor"].any():
        sentences.append("An anchor was tested by freeing it against the remaining anchors.")
    if in_logits:
        sentences.append(
            f"Classes follow the same rules as for MH, applied to {DELTA_PER_LOGIT} times the direct effect "
            "for binary items and to the model's standardized mean difference for polytomous items."
        )
    if "guessing" in codes:
        sentences.append("For an item with an asymptote, the delta was the MH delta that the model implies.")
    if len(findings.slopes):
        sentences.append(
            "Non-uniform DIF was tested as a difference in the item's slope between the groups. It was "
            f"sizeable if significant after adjustment, and worth more than {findings.classes.smd[0]} "
            "item SDs of the focal group's expected score."
        )
    return " ".join(sentences)


def _probabilities(findings: Findings) -> str:
    moderate = findings.classes.moderate
    return (
        "Each estimate was then read in the light of the comparison's other items, in a Bayesian model in "
        "which most true effects are small, but not zero, and a few may be large. The spread of the small "
        "effects, the share, size and direction of the large ones, and the origin of the scale were averaged "
        "over their posterior. This gave each item an expected effect with a 90% interval, and the "
        f"probability that its true effect is at least class B: {moderate['delta']:g} in deltas, or "
        f"{moderate['smd']:g} item SDs for a polytomous item"
        + " and for non-uniform DIF" * bool(len(findings.slopes))
        + ". The sum of these probabilities is the number of listed findings that are expected to be real."
    )


def _verdicts(findings: Findings) -> str:
    rule, method = findings.rule, findings.flags["mimic_method"].iloc[0]
    names = {"mh": "MH", "mimic": method and f"MIMIC ({method})", "slopes": "the test of slopes"}
    run = {"mh": True, "mimic": findings.flags["mimic_class"].any(), "slopes": len(findings.slopes) > 0}
    used = tuple(name for name in rule.methods if run[name])
    if not used or (rule.by == "class" and used == ("slopes",) and "B" not in rule.classes):
        sentences = ["No item could be listed for review, as no method of the review rule gave results."]
    elif rule.by == "class":
        reason = replace(rule, methods=used).describe().replace("MIMIC", names["mimic"])
        sentences = [f"The review rule lists an item for a comparison when {reason}."]
    else:
        sources = " or ".join(names[name] for name in used)
        sentences = [f"The review rule lists an item for a comparison when, by {sources}, {rule.describe()}."]
        if run["mimic"] and findings.sizes["variable"].nunique() > 1:
            sentences.append(
                "An MH finding that echoed the item's finding on a correlated variable was not listed again."
            )
    return " ".join(
        [
            *sentences,
            "An item was clear if no method gave it class B or C or a probability above "
            f"{BY_PROBABILITY.probability:.0%}, each method's 90% interval lay inside the class C boundary, "
            f"and the probability of class C was at most {MOST_DOUBT:.0%}. Any other analysed item was "
            "inconclusive, as was one for which MH could not run or MIMIC did not converge.",
            f"Classes use unadjusted p-values at the {ALPHA} level; Benjamini-Hochberg adjusted values, "
            "within a test, comparison and method, are reported beside them.",
        ]
    )
