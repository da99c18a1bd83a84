"""The register of measurement models, and the engine that serves each."""

from difpipe.core.responses import Responses
from difpipe.models.cases import Rows
from difpipe.models.engine import Engine
from difpipe.models.items.guessing import Guessing
from difpipe.models.items.model import ItemModel
from difpipe.models.items.partial_credit import PartialCredit
from difpipe.models.items.rasch import Rasch
from difpipe.models.linear import Linear, LinearEngine
from difpipe.models.measurement import Measurement
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.plain import PlainEngine
from difpipe.models.quadrature.sufficient import SufficientEngine

MODELS: dict[str, type[Measurement]] = {
    "2pl": PartialCredit,
    "3pl": Guessing,
    "rasch": Rasch,
    "linear": Linear,
}


def needs_plain_engine(model: Measurement, index: Parameters) -> bool:
    return isinstance(model, ItemModel) and not (model.has_sufficient_score and len(index.population) == 1)


def engine_for(model: Measurement, responses: Responses, rows: Rows, index: Parameters) -> Engine:
    if not isinstance(model, ItemModel):
        return LinearEngine(model, responses, rows, index)
    kind = PlainEngine if needs_plain_engine(model, index) else SufficientEngine
    return kind(model, responses, rows, index)
