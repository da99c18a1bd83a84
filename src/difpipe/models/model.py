"""What a measurement model must provide. Unknown groups, anchors and sample designs are built on this."""

from abc import ABC, abstractmethod

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.models.cases import Rows
from difpipe.models.items.counts import Census
from difpipe.models.parameters import Parameters


class Model(ABC):
    """The likelihood of some rows. `values` is the parameter vector and `weights` is (rows,)."""

    usual_information_is_observed = True

    def __init__(self, responses: Responses, rows: Rows, census: Census, index: Parameters) -> None:
        self.rows, self.census, self.index = rows, census, index
        self.item_sets: list[Array] = []  # The items of each block of rows.

    @staticmethod
    @abstractmethod
    def start(census: Census, n_comparisons: int) -> tuple[Parameters, Array]:
        """The model's parameters, and their starting values."""

    @staticmethod
    @abstractmethod
    def unit(census: Census) -> Array:
        """(items,) the size, in the model's units, of a shift of about one logit."""

    @staticmethod
    @abstractmethod
    def response(predictor: Array, extra: Array) -> tuple[Array, Array]:
        """The expected score and its derivative. `predictor` is (items, ...), `extra` (items, extras)."""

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
