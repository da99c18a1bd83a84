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
LONGEST_STEP, SHORTEST_STEP = 1.5, 1e-8
SUFFICIENT = 1e-4  # A step must gain this share of what the gradient promises.
# Within this share of itself the objective is noise, from rounding and from nodes that move. There the
# gradients at a step's two ends judge its gain, as in Hager and Zhang's approximate Wolfe condition.
NOISE, DRIFTING_NOISE = 1e-6, 1e-4
STALE_RMS = 0.15  # The curvature is also taken again after this move, in root mean square.


def ascend(
    objective: Objective,
    precondition: Callable[[Array], Preconditioner],
    regrid: Callable[[Array], bool],
    point: Array,
    tolerance: float,
    near: float,
    stale: Array,
    drifts: bool,
) -> tuple[Array, bool]:
    """The last point, and whether it is at the maximum.

    It is if its squared distance, in SEs, is below `tolerance`, or if no parameter is more than `near` away.
    `regrid` may refine the objective, and says whether it did. One that `drifts` also changes by being
    evaluated. The curvature is taken again once any parameter has moved by its entry of `stale`.
    """
    value, gradient = objective(point)
    history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
    solve, taken_at = precondition(point), point
    noise = DRIFTING_NOISE if drifts else NOISE
    checks, longest, gain = [*GRID_CHECKS], LONGEST_STEP, 0.0
    for _ in range(MOST_STEPS):
        direction = _direction(gradient, history, solve)
        gain, earlier_gain = float(gradient @ direction), gain
        if gain < tolerance or (BRISK * gain < earlier_gain and np.abs(direction).max() < near):
            if not regrid(point):
                return point, True
            value, gradient = objective(point)
            continue
        if checks and gain < checks[0]:
            checks = [check for check in checks if check <= gain]
            regrid(point)
        length = min(1.0, longest / np.abs(direction).max())
        trial = point + length * direction
        new_value, new_gradient = objective(trial)
        if not _is_better(value, new_value, length * gain, length * float(new_gradient @ direction), noise):
            longest = length * np.abs(direction).max() / 2
            if not longest > SHORTEST_STEP:
                break
            # The trial may have moved the nodes, or shown that they are too few.
            if regrid(point) or drifts:
                value, gradient = objective(point)
            continue
        value, longest = new_value, min(2 * longest, LONGEST_STEP)
        step, change = trial - point, gradient - new_gradient
        if step @ change > 0:
            history.append((step, change))
        point, gradient = trial, new_gradient
        moved = point - taken_at
        if moved @ moved > STALE_RMS**2 * len(moved) or (np.abs(moved) > stale).any():
            solve, taken_at = precondition(point), point
            history.clear()  # It is as stale as the curvature was.
    return point, False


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
