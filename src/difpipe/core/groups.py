"""Grouping variables, recoded to a reference group and one or more focal groups."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array

UNKNOWN = -1
CHUNK_PEOPLE = 2**16  # Counts of so many are exact in single precision.


@dataclass(frozen=True)
class Variable:
    """A grouping variable, with its groups in the user's own labels."""

    name: str
    reference: str
    focal: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """One focal group against its variable's reference group."""

    variable: str
    reference: str
    focal: str

    @property
    def label(self) -> str:
        return f"{self.variable} ({self.focal} against {self.reference})"


@dataclass(frozen=True)
class Groups:
    """`codes` is int8 (people, variables): UNKNOWN, 0 for the reference, k for the k-th focal group."""

    variables: tuple[Variable, ...]
    codes: Array

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        return tuple(Comparison(v.name, v.reference, focal) for v in self.variables for focal in v.focal)

    @property
    def columns(self) -> Array:
        """(comparisons,) the column of `codes` that each comparison reads."""
        return np.repeat(np.arange(len(self.variables)), [len(v.focal) for v in self.variables])

    @property
    def levels(self) -> Array:
        """(comparisons,) the code of each comparison's focal group."""
        return np.array([k + 1 for v in self.variables for k in range(len(v.focal))], dtype=np.int8)

    @property
    def widths(self) -> Array:
        """(variables,) the number of groups, with the reference."""
        return np.array([len(variable.focal) + 1 for variable in self.variables])

    @property
    def starts(self) -> Array:
        """(variables,) where each one's groups start in `cross_table`."""
        return np.cumsum(self.widths) - self.widths

    def cross_table(self, weights: Array | None = None) -> Array:
        """(groups, groups) the people who are in both, over every group of every variable."""
        columns = np.repeat(np.arange(len(self.variables)), self.widths)
        levels = (np.arange(len(columns)) - self.starts[columns]).astype(np.int8)
        table = np.zeros((len(columns), len(columns)))
        for start in range(0, len(self.codes), CHUNK_PEOPLE):
            chunk = slice(start, start + CHUNK_PEOPLE)
            member = (self.codes[chunk, columns] == levels).astype(np.float32)
            table += member.T @ (member if weights is None else member * weights[chunk, None])
        return table

    def only(self, column: int) -> Groups:
        """The same people, with one variable."""
        return Groups(self.variables[column : column + 1], self.codes[:, column : column + 1])
