"""Limited-memory quasi-Newton ascent, whose first guess at the curvature comes from the model.

SciPy's L-BFGS takes no preconditioner, and without one these likelihoods need many times the passes.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from difpipe.core.arrays import Array

Objective = Callable[[Array], tuple[float, Array]]
Preconditioner = Callable[[Array], Array]

GRID_CHECKS = (1000.0, 10.0)  # Squared distances from the maximum, in SEs.
BRISK = 5.0  # While the gain falls this many times in a step, the next step tells how far is left.
MOST_STEPS = 400
MEMORY = 20
# This close, what still moves far is a parameter that swings, and only the last steps know its curvature.
CLOSE_GAIN, LAST_STEPS = 30.0, 2
LONGEST_STEP, SHORTEST_STEP = 1.5, 1e-8
SUFFICIENT = 1e-4  # A step must gain this share of what the gradient promises.
# Within this share of itself the objective is noise, from rounding and from nodes that move. There the
# gradients at a step's two ends judge its gain, as in Hager and Zhang's approximate Wolfe condition.
NOISE, DRIFTING_NOISE = 1e-6, 1e-4
STALE_RMS = 0.15  # The curvature is also taken again after this move, in root mean square.


class Ascent:
    """A search that can stop short of the maximum, and later go on from its `point`.

    `regrid` may refine the objective, and says whether it did. One that `drifts` also changes by being
    evaluated. The curvature is taken again once any parameter has moved by its entry of `stale`.
    """

    def __init__(
        self,
        objective: Objective,
        precondition: Callable[[Array], Preconditioner],
        regrid: Callable[[Array], bool],
        point: Array,
        stale: Array,
        drifts: bool,
    ) -> None:
        self._objective, self._precondition, self._regrid = objective, precondition, regrid
        self.point, self._stale, self._drifts = point, stale, drifts
        self._value, self._gradient = objective(point)
        self._history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
        self._solve, self._taken_at = precondition(point), point
        self._checks, self._longest, self._last_gain = [*GRID_CHECKS], LONGEST_STEP, 0.0

    def climb(self, tolerance: float, near: float) -> bool:
        """Whether it reached the maximum.

        It has if its squared distance, in SEs, is below `tolerance`, or if no parameter is over `near` away.
        """
        for _ in range(MOST_STEPS):
            direction = _direction(self._gradient, self._history, self._solve)
            gain = float(self._gradient @ direction)
            if gain < tolerance or (BRISK * gain < self._last_gain and np.abs(direction).max() < near):
                if not self._regrid(self.point):
                    return True
                self._value, self._gradient = self._objective(self.point)
            elif not self._step(direction, gain):
                break
            self._last_gain = gain
        return False

    def _step(self, direction: Array, gain: float) -> bool:
        """Take a step, or shorten the next one. False if none is short enough."""
        if self._checks and gain < self._checks[0]:
            self._checks = [check for check in self._checks if check <= gain]
            self._regrid(self.point)
        length = min(1.0, self._longest / np.abs(direction).max())
        trial = self.point + length * direction
        value, gradient = self._objective(trial)
        noise = DRIFTING_NOISE if self._drifts else NOISE
        if not _is_better(self._value, value, length * gain, length * float(gradient @ direction), noise):
            self._longest = length * np.abs(direction).max() / 2
            # The trial may have moved the nodes, or shown that they are too few.
            if self._regrid(self.point) or self._drifts:
                self._value, self._gradient = self._objective(self.point)
            return self._longest > SHORTEST_STEP
        step, change = trial - self.point, self._gradient - gradient
        if step @ change > 0:
            self._history.append((step, change))
        self.point, self._value, self._gradient = trial, value, gradient
        self._longest, moved = min(2 * self._longest, LONGEST_STEP), trial - self._taken_at
        if moved @ moved > STALE_RMS**2 * len(moved) or (np.abs(moved) > self._stale).any():
            self._solve, self._taken_at = self._precondition(trial), trial
            kept = LAST_STEPS if gain < CLOSE_GAIN else 0  # The rest is as stale as the curvature was.
            self._history = deque(deque(self._history, maxlen=kept), maxlen=MEMORY)
        return True


def _is_better(value: float, new_value: float, promised: float, still_promised: float, noise: float) -> bool:
    """The promises are the step's gain by the gradient at its start, and by that at its end."""
    if not np.isfinite(new_value + still_promised):
        return False
    if new_value >= value + SUFFICIENT * promised:
        return True
    return (
        new_value >= value - noise * abs(value) and (promised + still_promised) / 2 >= SUFFICIENT * promised
    )


def _direction(gradient: Array, history: deque[tuple[Array, Array]], solve: Preconditioner) -> Array:
    """The two-loop recursion of L-BFGS."""
    shares = []
    for step, change in reversed(history):
        shares.append(step @ gradient / (step @ change))
        gradient = gradient - shares[-1] * change
    direction = solve(gradient)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / (step @ change)) * step
    return direction
