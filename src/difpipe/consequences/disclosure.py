"""Which shares can be published, so that no count of 1 to 9 people follows from them.

A share stands for a set of people. Two published sets give their difference away, so they may not differ by
1 to 9 people. That is tested between groups here first, and then between the sets that pass in each group.
"""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import UNKNOWN, Groups, Variable
from difpipe.core.privacy import FEWEST, too_few

# A withheld group is left out of every figure, if it is this small beside everyone and beside the group that
# would otherwise be withheld to cover it.
NEGLIGIBLE_SHARE, NEGLIGIBLE_RATIO = 0.01, 0.1


def without_exposed(groups: Groups, kept: Array) -> Array:
    """`kept` (people,), less those whom the groups' figures would single out.

    They are the few who are in a tiny group or in none, or in one of two groups that are all but the same.
    """
    kept = kept.copy()
    while True:
        sets = _published_sets(groups, kept)
        table = sets.cross_table(kept.astype(np.float32))
        apart = table.diagonal() + table.diagonal()[:, None] - 2 * table
        pairs = np.argwhere(np.triu(too_few(apart)))
        if not len(pairs):
            return kept
        column = np.repeat(np.arange(len(sets.variables)), sets.widths)
        for pair in pairs:
            one, other = (sets.codes[:, column[own]] == own - sets.starts[column[own]] for own in pair)
            kept &= one == other


def _published_sets(groups: Groups, kept: Array) -> Groups:
    """The groups of each variable that has a comparison, its known and unknown people, all and none."""
    variables, columns = [Variable("", "everyone", ("nobody",))], [np.zeros(len(kept), dtype=np.int8)]
    for variable, codes in zip(groups.variables, groups.codes.T, strict=True):
        sizes = np.bincount((codes + 1) * kept, minlength=3)[1:]
        if sizes[0] >= FEWEST and sizes[1:].max() >= FEWEST:
            variables.append(variable)
            columns.append(codes)
            if (unknown := codes == UNKNOWN).any():
                variables.append(Variable("", "known", ("unknown",)))
                columns.append(unknown.view(np.int8))
    return Groups(tuple(variables), np.array(columns).T)


@dataclass(frozen=True)
class Shown:
    """`shares` is (groups, scorings, cuts). `negligible` (groups,) marks those better left out altogether."""

    shares: Array
    negligible: Array


class PassingSets:
    """Those at or above each cut under each scoring. `passes` is (scorings, cuts, kinds).

    `everyone` is (kinds,) people, and `shown` (scorings, cuts) says which of their shares can be published.
    """

    def __init__(self, passes: Array, everyone: Array) -> None:
        self._shape, n_kinds = passes.shape[:2], passes.shape[2]
        sets = np.vstack([np.zeros(n_kinds, dtype=bool), np.ones(n_kinds, dtype=bool), *passes])
        self._differ = (sets[:, None] != sets).astype(float)
        self._everyone = np.ones(len(sets), dtype=bool)
        apart = self._differ @ everyone
        for new in range(2, len(sets)):
            unsafe = too_few(apart[new, :new]) & self._everyone[:new]
            self._everyone[new] = self._everyone[self._as_scored(new)] and not unsafe.any()
        self.shown = self._everyone[2:].reshape(self._shape)

    def by_group(self, counts: Array) -> Shown:
        """`counts` is (1 + groups, kinds): a variable's unknown people, its reference group, and the rest."""
        apart, sizes = self._differ @ counts.T, counts[1:].sum(axis=1)
        unknown, apart = apart[..., 0], apart[..., 1:]
        shown = self._everyone[:, None] & (sizes >= FEWEST)
        negligible = np.zeros(len(sizes), dtype=bool)
        for new in range(2, len(shown)):
            own = shown[new]
            own &= shown[self._as_scored(new)] & ~(too_few(apart[new, :new]) & shown[:new]).any(axis=0)
            # Everyone's figure less the shown groups' is that of the rest.
            while own[0] and own[1:].any():
                rest = ~(shown[:new] & own) & (sizes > 0)
                left = (apart[new, :new] * rest).sum(axis=1) + unknown[new, :new]
                if not (too_few(left) & rest.any(axis=1) & self._everyone[:new]).any():
                    break
                cover = 1 + np.where(own[1:], sizes[1:], np.inf).argmin()
                if sizes[~own].sum() <= min(NEGLIGIBLE_SHARE * counts.sum(), NEGLIGIBLE_RATIO * sizes[cover]):
                    negligible |= ~own & (sizes > 0)
                own[cover] = False
            own &= own[0] and own[1:].any()
        return Shown(shown[2:].T.reshape(len(sizes), *self._shape), negligible)

    def _as_scored(self, number: int) -> int:
        """The set of the same cut under the first scoring, without which this one tells nothing."""
        return 2 + (number - 2) % self._shape[1]
