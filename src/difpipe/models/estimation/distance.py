"""The quadratic approximation of a likelihood in the DIF effects alone.

Near a point, shift[j, g] = slope[j] × impact[g] + DIF[j, g] is linear. The impact, the slopes and any other
parameters are always free, so they are profiled out once, whichever effects are later held at zero.
"""

import numpy as np
from scipy.linalg import solve_triangular

from difpipe.core.arrays import Array
from difpipe.models.algebra import cholesky


class Distance:
    """`information` covers any other parameters, then the slopes, then the flattened shifts.

    A comparison has an impact only if `anchors` (items, comparisons) gives it one. `precision` is that
    of the flattened DIF effects. It is singular, since DIF in proportion to the slopes is impact.
    """

    def __init__(self, information: Array, slope: Array, impact: Array, anchors: Array) -> None:
        self.slope, self.impact, self.scaled = slope, impact, anchors.any(axis=0)
        self.first_shift = len(information) - slope.size * impact.size
        lifted = self._lift(information)
        self.root = cholesky(self._lift(lifted.T))
        self.coupling = self.whiten(lifted[:, self.first_shift :])
        self.precision = self.coupling.T @ self.coupling
        np.subtract(information[self.first_shift :, self.first_shift :], self.precision, out=self.precision)

    def restore(self, profiled: Array) -> None:
        """Put first the parameters that `profile_out` took from the information, given their rows."""
        count = len(profiled)
        root = np.zeros((count + len(self.root),) * 2, order="F")
        root[:count, :count], root[count:, count:] = profiled[:, :count].T, self.root
        root[count:, :count] = self._lift(profiled[:, count:].T)
        self.root, self.first_shift = root, count + self.first_shift
        self.coupling = np.vstack([profiled[:, self.first_shift :], self.coupling])

    def _lift(self, gradients: Array) -> Array:
        """Gradients (parameters, n) as gradients of the other parameters, the slopes and the impact."""
        shifts = gradients[self.first_shift :].reshape(len(self.slope), len(self.impact), -1)
        impact = np.tensordot(self.slope, shifts, 1)[self.scaled]
        lifted = np.vstack([gradients[: self.first_shift], impact])
        lifted[self.first_shift - len(self.slope) : self.first_shift] += self.impact @ shifts
        return lifted

    def item_precision(self) -> Array:
        """(items, comparisons, comparisons) the diagonal blocks of `precision`."""
        shape = len(self.slope), len(self.impact)
        return np.einsum("jgjh->jgh", self.precision.reshape(*shape, *shape))

    def whiten(self, lifted: Array) -> Array:
        return solve_triangular(self.root, lifted, lower=True, check_finite=False)

    def project(self, gradients: Array) -> tuple[Array, Array]:
        """Split gradients (parameters, n) into the always free parameters' part, whitened, and the DIF's."""
        free = self.whiten(self._lift(gradients))
        return free, gradients[self.first_shift :] - self.coupling.T @ free
