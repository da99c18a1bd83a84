"""The sizes of the groups, and how the grouping variables go together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from difpipe.core.sample import Sample
from difpipe.core.tables import comparison_keys
from difpipe.verdicts.remainders import from_twin, isolable, separating, varied


@dataclass(frozen=True)
class GroupSummary:
    """`sizes` has a row per comparison, and `associations` per pair of comparisons of different variables.

    An association counts the `n` people who are in both comparisons. `correlation` is their phi coefficient.
    `share` is the other focal group's share of this focal group, and `share_difference` that less its share
    of this reference group, which is the regression coefficient in the formula for omitted-variable bias. All
    are weighted. `design` describes the sample design, and is empty for a simple random sample.
    `n_smallest` is the least of the four cells that hold anyone. `remainders` describes the other sizes.
    """

    n_people: int
    design: str
    sizes: pd.DataFrame
    associations: pd.DataFrame


def summarise_groups(sample: Sample) -> GroupSummary:
    groups, design = sample.groups, sample.design
    reference = groups.starts[groups.columns]
    focal = reference + groups.levels
    counts = groups.cross_table()
    weighted = counts if design is None else groups.cross_table(design.weights)
    n_people, in_group = len(groups.codes), np.diag(counts).astype(np.int64)
    known = np.add.reduceat(in_group, groups.starts)[groups.columns]
    keys = pd.DataFrame(comparison_keys(groups.comparisons))
    sizes = keys.assign(n_reference=in_group[reference], n_focal=in_group[focal], n_unknown=n_people - known)

    this, other = np.nonzero(groups.columns[:, None] != groups.columns)
    corners = [(rows[this], columns[other]) for rows in (reference, focal) for columns in (reference, focal)]
    a, b, c, d = (weighted[corner] for corner in corners)
    # Shares are of everyone whose other variable is known, because its levels enter the model together.
    totals = np.add.reduceat(weighted, groups.starts, axis=1)[:, groups.columns]
    with np.errstate(invalid="ignore", divide="ignore"):
        phi = (a * d - b * c) / np.sqrt((a + b) * (c + d) * (a + c) * (b + d))
        share = d / totals[focal[this], other]
        difference = share - b / totals[reference[this], other]
    pairs = [keys.iloc[this], keys.iloc[other].add_prefix("other_")]
    cells = np.array([counts[corner] for corner in corners])
    sizes = sizes.assign(
        n_isolable=isolable(groups, counts),
        n_separating=separating(groups, counts),
        n_varied=varied(groups, counts),
        n_from_twin=from_twin(groups, counts),
    )
    associations = pd.concat([side.reset_index(drop=True) for side in pairs], axis=1).assign(
        n=cells.sum(axis=0).astype(np.int64),
        n_smallest=np.where(cells > 0, cells, n_people).min(axis=0).astype(np.int64),
        correlation=phi,
        share=share,
        share_difference=difference,
    )
    return GroupSummary(n_people, design.description if design else "", sizes, associations)
