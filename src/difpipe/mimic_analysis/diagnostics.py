"""Findings about a sample and its fit that bear on trust in the effects."""

import numpy as np
import pandas as pd
from scipy.special import expit
lazy from scipy.sparse.csgraph import connected_components

from difpipe.core.arrays import Array
from difpipe.core.groups import UNKNOWN
from difpipe.core.privacy import people_count
from difpipe.core.sample import Sample
from difpipe.core.tables import Note, listed, notes_table
from difpipe.mimic_analysis.fits import Fits, LaidOut
from difpipe.models.cases import often_unknown, usable
from difpipe.models.estimation.fitting import Fit, sound_slopes
from difpipe.models.likelihood import Likelihood
from difpipe.models.quadrature.population import RANDOM
from difpipe.models.settings import FitSettings

FEW_EFFECTIVE = 100  # People, by Kish's formula.
MANY_FLAT = 0.25  # Of the items.
LARGE_LOSS = 0.1
HIGHEST_INFLATION = 10.0  # Of a variance, by collinearity.
DEPENDENT_CORRELATION, DEPENDENT_Z = 0.35, 6.0
RESPONSES_PER_ITEM = 1000  # Enough to see so large a correlation.
MOST_RESIDUAL_CELLS = 2**23


def diagnose(sample: Sample, fits: Fits) -> pd.DataFrame:
    notes = sample_notes(sample, fits.settings, fits.single)
    if not fits.single or any(part.problem for part in fits.parts):
        likelihoods = LaidOut.of(sample).likelihoods(fits)
        for likelihood, fit in zip(likelihoods, fits.parts, strict=True):
            notes += fit_notes(likelihood, fit, fits.single)
    return notes_table(notes)


def sample_notes(sample: Sample, settings: FitSettings, single: bool) -> list[Note]:
    """Who is left out of the model with all variables, and who stays in with an unknown group."""
    unknown = sample.groups.codes == UNKNOWN
    if single or not unknown.any():
        return []
    used = usable(sample.groups, settings.unknown == "keep")
    kept, lost = int((used & unknown.any(axis=1)).sum()), int((~used).sum())
    notes = []
    if kept:
        text = f"MIMIC keeps {people_count(kept).lower()} with an unknown group, by summing it out."
        notes.append(Note("unknown_kept", text))
    if lost:
        mostly = settings.unknown == "keep" and (unknown[~used].mean(axis=1) > 0.5).all()
        why = "all or most of their groups are" if mostly else "one of their groups is"
        text = f"MIMIC leaves out {people_count(lost).lower()} because {why} unknown."
        names = [sample.groups.variables[v].name for v in np.flatnonzero(often_unknown(sample.groups))]
        if names:
            text = (
                f"MIMIC leaves out {people_count(lost).lower()} with an unknown group. {listed(names)} "
                f"{'is' if len(names) == 1 else 'are each'} unknown for more than a third of the people, "
                "which is too many to sum out. Analyse such a variable in a run of its own, and the others "
                "will keep these people."
            )
        notes.append(Note("unknown_left_out", text, lost > LARGE_LOSS * len(used)))
    return notes


def fit_notes(likelihood: Likelihood, fit: Fit, single: bool) -> list[Note]:
    """One-variable fits report only their failures, since the rest would repeat the joint fit's notes."""
    notes = []
    if fit.problem:
        scope = f" for {likelihood.covariates.comparisons[0].variable} alone" if single else ""
        notes.append(Note("not_fitted", f"The MIMIC model{scope} gives no results: {fit.problem}.", True))
    if single or not likelihood.mass.sum():
        return notes
    notes += _copies(likelihood) + _collinear(likelihood) + _unlinked(likelihood)
    if not np.array_equal(fit.values, likelihood.start):
        notes += _odd_slopes(likelihood, fit.values) + _dependent(likelihood, fit.values)
    return notes + ([] if fit.problem else _fitted(likelihood, fit.values))


def _fitted(likelihood: Likelihood, values: Array) -> list[Note]:
    """What the model has beyond logistic items and normal ability."""
    index, notes = likelihood.index, []
    asymptotes = likelihood.model.asymptotes(values[index.extra])
    if count := np.count_nonzero(~np.isnan(asymptotes)):
        text = (
            f"MIMIC allows for guessing on {count} of {len(asymptotes)} items. "
            f"Their median lower asymptote is {np.nanmedian(asymptotes):.2f}."
        )
        notes.append(Note("guessing", text))
    if len(index.population) > RANDOM:
        share = np.average(expit(likelihood.x @ values[index.population[RANDOM]]), weights=likelihood.mass)
        text = (
            "MIMIC allows for skewed ability in each group, and for people whose answers look random to it: "
            f"{'under 0.5%' if share < 0.005 else f'about {share:.0%}'} of the sample."
        )
        notes.append(Note("flexible_ability", text))
    return notes


def _copies(likelihood: Likelihood) -> list[Note]:
    names, counts = np.array(likelihood.sample.responses.items.names), likelihood.item_counts
    sets = [listed(names[counts.original == first]) for first in np.unique(counts.original[counts.is_copy])]
    text = (
        f"These items are copies, as nearly everyone scores the same on them: {'; '.join(sets)}. "
        "MIMIC kept one of each set, but the total score counts them all. Remove the others."
    )
    return [Note("copies", text, True)] if sets else []


def _collinear(likelihood: Likelihood) -> list[Note]:
    covariance, comparisons = likelihood.x_moments()[1], likelihood.covariates.comparisons
    sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    correlation = covariance / np.outer(sd, sd)
    np.fill_diagonal(correlation, 1 + 1e-9)
    # Levels of one variable are bound to correlate, so only what the other variables add counts.
    own = np.equal.outer(*[np.array([c.variable for c in comparisons], dtype=object)] * 2).astype(bool)
    inflation = np.linalg.inv(correlation).diagonal() / np.linalg.inv(correlation * own).diagonal()
    names = list(
        dict.fromkeys(comparisons[g].variable for g in np.flatnonzero(inflation > HIGHEST_INFLATION))
    )
    text = (
        f"{listed(names)}: the other grouping variables nearly determine these groups, so MIMIC can "
        "hardly tell their effects apart. Leave one out, or merge them."
    )
    return [Note("collinear", text, True)] if names else []


def _components(linked: Array) -> list[Array]:
    """The connected sets of a symmetric boolean matrix."""
    count, labels = connected_components(linked, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]


def _unlinked(likelihood: Likelihood) -> list[Note]:
    item_sets = [items for engine in likelihood.engines if engine for items in engine.item_sets if len(items)]
    used = likelihood.item_counts.span > 0
    if not item_sets or max(map(len, item_sets)) == used.sum():
        return []
    linked = np.zeros((len(used), len(used)), dtype=bool)
    for items in item_sets:
        linked[items[0], items] = True
    sets = [items for items in _components(linked) if used[items].any()]
    if len(sets) < 2:
        return []
    responses, parts = likelihood.sample.responses, []
    for items in sets:
        booklets = [b.name for b in responses.booklets if np.isin(items, b.items).any()]
        names = listed((responses.items.names[j] for j in items), 3)
        parts.append(f"booklet {listed(booklets)} ({names})" if len(responses.booklets) > 1 else names)
    text = (
        f"These parts of the test are unlinked, as nobody answered items from two of them: "
        f"{'; '.join(parts)}. MIMIC assumed that, within each group, the people who took them are equally "
        "able, as when booklets are assigned at random. If not, analyse them as separate tests."
    )
    return [Note("unlinked", text, True)]


def _odd_slopes(likelihood: Likelihood, values: Array) -> list[Note]:
    names = np.array(likelihood.sample.responses.items.names)
    odd = ~sound_slopes(likelihood, values) & (likelihood.item_counts.span > 0)
    steep = likelihood.standard_slopes(values) > 1
    cause = _why_flat(likelihood.sample, odd & ~steep)
    flat = f"a negative or near-zero slope; {cause}. Such an item is tested, but is never an anchor"
    sharp = "a slope so steep that it probably repeats another item. Such an item has no MIMIC class"
    findings = ("flat_slope", odd & ~steep, flat), ("steep_slope", odd & steep, sharp)
    return [
        Note(code, f"{listed(names[found])}: {text}.", True) for code, found, text in findings if found.any()
    ]


def _why_flat(sample: Sample, flat: Array) -> str:
    """A wrong key flattens an item or two. Weights and a second trait flatten many."""
    weights = sample.design.weights if sample.design else np.ones(sample.responses.n_people)
    effective = weights.sum() ** 2 / (weights**2).sum()
    if effective < min(FEW_EFFECTIVE, len(weights) / 2):
        return "a few very large weights decide the fit, so check the weight column"
    if flat.sum() >= max(3, MANY_FLAT * len(flat)):
        return "so many items probably measure another trait than the rest, and belong in a test of their own"
    return "check the key"


@np.errstate(over="ignore", invalid="ignore")  # A fit that ran away has no residuals, and names no set.
def _dependent(likelihood: Likelihood, values: Array) -> list[Note]:
    """Sets of items whose residuals correlate far above the mean, in the manner of Yen's Q3."""
    index, rows = likelihood.index, (likelihood.known or likelihood.summed)
    assert rows is not None
    typical = np.median(likelihood.item_counts.frequency.sum(axis=1))
    stride = max(
        int(typical // RESPONSES_PER_ITEM), len(rows.rows) * len(index.slope) // MOST_RESIDUAL_CELLS, 1
    )
    model = rows if stride == 1 else likelihood.engine_for(rows.rows.take(slice(None, None, stride)))
    model.adapt(values)
    residuals = model.row_parts(values)[:, index.intercept].astype(np.float32)
    answered = (residuals != 0).astype(np.float32)
    pairs, squares = answered.T @ answered, (residuals**2).T @ answered
    np.fill_diagonal(pairs, 0)
    if not pairs.any():
        return []
    correlation = residuals.T @ residuals / np.maximum(np.sqrt(squares * squares.T), 1e-20)
    excess = correlation - np.average(correlation, weights=pairs)
    linked = (excess > DEPENDENT_CORRELATION) & (excess * np.sqrt(pairs) > DEPENDENT_Z)
    if not linked.any():
        return []
    names = np.array(likelihood.sample.responses.items.names)
    sets = "; ".join(listed(names[items]) for items in _components(linked) if len(items) > 1)
    text = (
        f"These sets of items are locally dependent, as parts of one task are: {sets}. "
        "Each set counts too much toward ability. Score it as one item, or keep one of its items."
    )
    return [Note("local_dependence", text, True)]
