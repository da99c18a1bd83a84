"""A methods section, written from the settings and rules that a test was analysed with."""

from difpipe.core.classes import ALPHA, DELTA_PER_LOGIT
from difpipe.core.privacy import FEWEST
from difpipe.core.rules import MinGroup
from difpipe.core.tables import listed
from difpipe.report.run import Settings
from difpipe.verdicts.findings import Findings

MODELS = {
    "2pl": "a two-parameter logistic model, generalized partial credit for polytomous items",
    "rasch": "a Rasch model, partial credit for polytomous items",
    "linear": "a linear factor model of the item scores, which gives significance tests but no classes",
}
STRATEGIES = {
    "dftd": "each item in turn anchored all variables, the items with the {ranking} became each variable's "
    "anchors, and the other items were tested against them (parallel DIF-free-then-DIF)",
    "sp": "each item was tested against all other anchors, and significant items were dropped from each "
    "variable's anchors in rounds (parallel scale purification)",
    "dsp": "scale purification started from the anchors of DIF-free-then-DIF (dual-scale purification)",
    "sparse": "no anchors were needed: each effect was taken to be either zero or drawn from a distribution, "
    "and the share and size of DIF were estimated from the data",
    "constant": "items were tested against anchors named in advance",
    "single_dftd": "DIF-free-then-DIF was run on one grouping variable at a time, for comparison only",
    "single_constant": "named anchors were used with one grouping variable at a time, for comparison only",
}
RANKINGS = {"mean_p": "highest mean p-value", "mean_absolute": "smallest mean absolute effect"}


def describe_methods(findings: Findings, settings: Settings, *, pooled: bool) -> tuple[str, ...]:
    """Paragraphs. They hold no count of people or items, so tests that were analysed alike share them."""
    paragraphs = [
        _groups(findings),
        "Each item was tested with the Mantel-Haenszel (MH) procedure. "
        + " ".join(findings.rules["description"]),
        _mimic(findings, settings),
        _verdicts(findings),
        "Estimates from this and earlier cycles were pooled by inverse variance, for each method apart, "
        "and classed by the same rules. Pooling does not change a cycle's verdicts." * pooled,
    ]
    return tuple(filter(None, paragraphs))


def _groups(findings: Findings) -> str:
    comparisons = [
        f"“{row.focal}” with “{row.reference}” ({row.variable})" for row in findings.sizes.itertuples()
    ]
    design = f"Estimates and standard errors follow the sample design: {findings.design}."
    return (
        f"Items were examined for differential item functioning (DIF), comparing {listed(comparisons, 100)}. "
        f"{design if findings.design else 'The data were unweighted.'} "
        "A negative effect means that the item is harder for the focal group, named first."
    )


def _mimic(findings: Findings, settings: Settings) -> str:
    if findings.mimic.empty:
        return ""
    fit, anchors = settings.fit, settings.anchors
    sentences = [
        "Items were also tested with a multiple-indicators multiple-causes (MIMIC) model, in which the "
        "grouping variables predict ability and have direct effects on the items. It was "
        f"{MODELS[fit.model]}."
    ]
    if fit.model != "linear":
        spread = "could differ between" if fit.spread == "free" else "was held equal across"
        sentences.append(f"The spread of ability {spread} groups.")
    if fit.interactions:
        sentences.append(f"It included the interactions {listed(map(' × '.join, fit.interactions), 100)}.")
    if findings.sizes["n_unknown"].any():
        kept = "kept, unless all or most of their values were unknown"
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
    if fit.model != "linear":
        sentences.append(
            f"Classes follow the same rules as for MH, applied to {DELTA_PER_LOGIT} times the direct effect "
            "for binary items and to the model's standardized mean difference for polytomous items."
        )
    if len(findings.slopes):
        sentences.append(
            "Non-uniform DIF was tested as a difference in the item's slope between the groups. It was "
            f"sizeable if significant after adjustment, and worth more than {findings.classes.smd[0]} "
            "item SDs of the focal group's expected score."
        )
    return " ".join(sentences)


def _verdicts(findings: Findings) -> str:
    method = findings.flags["mimic_method"].iloc[0]
    sources = f"MH or MIMIC ({method})" if method else "MH"
    slopes = ", or if its non-uniform DIF was sizeable" if len(findings.slopes) else ""
    return (
        f"An item was sent to review for a comparison if {sources} gave class B or C{slopes}. It was clear "
        "if the 90% interval of each of these methods that gave a class lay inside the class C boundary, "
        "and otherwise inconclusive. Where only one method gave a class, it decided, but too few people or "
        "an infinite MH estimate never cleared an item. "
        f"Classes use unadjusted p-values at the {ALPHA} level; Benjamini-Hochberg adjusted values, "
        f"within a test, comparison and method, are reported beside them. Figures on fewer than {FEWEST} "
        "people are withheld."
    )
