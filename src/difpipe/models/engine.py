"""What computes a likelihood. Unknown groups, anchors and sample designs are built on this."""

from abc import ABC, abstractmethod

from difpipe.core.arrays import Array
from difpipe.models.cases import Rows
from difpipe.models.parameters import Parameters


class Engine(ABC):
    """The likelihood of some rows. `values` is the parameter vector and `weights` is (rows,)."""

    def __init__(self, rows: Rows, index: Parameters) -> None:
        self.rows, self.index = rows, index
        self.item_sets: list[Array] = []  # The items of each block of rows.

    def adapt(self, values: Array) -> bool:
        """Make any numerical integration fine enough at these values. True if that changed it."""
        return False

    @abstractmethod
    def row_likelihood(self, values: Array) -> Array:
        """(rows,) log-likelihoods, up to a term that does not depend on the covariates."""

    @abstractmethod
    def evaluate(self, values: Array, weights: Array) -> tuple[float, Array]:
        """The log-likelihood and its gradient."""

    @abstractmethod
    def curvature(self, values: Array, weights: Array) -> Array:
        """(items, width, width) each item's information if ability were observed."""

    @abstractmethod
    def add_information(self, values: Array, weights: Array, information: Array) -> None:
        """Add the observed information of the live parameters."""

    def add_usual_information(self, values: Array, weights: Array, information: Array) -> None:
        """Add the information that the model's SEs use in a simple random sample."""
        self.add_information(values, weights, information)

    @abstractmethod
    def row_parts(self, values: Array) -> Array:
        """Each row's scores, in the short form that Parameters.expand takes."""
