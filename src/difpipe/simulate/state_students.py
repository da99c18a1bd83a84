"""The students of a simulated state: groups that overlap, and lie 0.2 to 1.2 SD apart."""

import numpy as np
from numpy.random import Generator

from difpipe.core.arrays import Array
from difpipe.core.groups import Groups, Variable

# Each level's share of the students, its shares of poor students and English learners, and its own gap.
ETHNICITIES = {
    "White": (0.46, 0.30, 0.02, 0.0),
    "Hispanic": (0.28, 0.70, 0.32, -0.1),
    "Black": (0.15, 0.70, 0.04, -0.4),
    "Asian": (0.05, 0.30, 0.25, 0.45),
    "Multiracial": (0.044, 0.45, 0.03, -0.15),
    "AmericanIndian": (0.012, 0.70, 0.08, -0.4),
    "PacificIslander": (0.004, 0.60, 0.15, -0.25),
}
VARIABLES = (
    Variable("gender", "M", ("F",)),
    Variable("ethnicity", "White", tuple(ETHNICITIES)[1:]),
    Variable("english_learner", "N", ("Y",)),
    Variable("disability", "N", ("Y",)),
    Variable("poverty", "N", ("Y",)),
    Variable("accommodation", "N", ("Y",)),
    Variable("mode", "Online", ("Paper",)),
)


def draw_students(count: int, rng: Generator) -> tuple[Groups, Array]:
    """The groups, and (people,) the part of ability that all subjects share."""

    def happens(chance: Array | float) -> Array:
        return rng.random(count) < chance

    share, poor, learning, gap = np.array(list(ETHNICITIES.values())).T
    ethnicity = rng.choice(len(share), count, p=share)
    poverty = happens(poor[ethnicity])
    learner = happens(learning[ethnicity] * np.where(poverty, 1.2, 0.6))
    disability = happens(np.where(poverty, 0.16, 0.10))
    accommodation = happens(np.select([disability, learner], [0.65, 0.25], 0.01))
    paper = happens(np.where(accommodation, 0.15, 0.04))
    codes = np.column_stack([happens(0.49), ethnicity, learner, disability, poverty, accommodation, paper])
    mean = gap[ethnicity] - 0.6 * learner - 0.85 * disability - 0.35 * poverty - 0.3 * accommodation
    return Groups(VARIABLES, codes.astype(np.int8)), mean + rng.normal(0, 0.7, count)
