"""The choices that a MIMIC analysis takes, split by the stage that reads them."""

from dataclasses import dataclass
from typing import Literal

from difpipe.anchors.settings import Ranking
from difpipe.models.settings import FitSettings, Model

__all__ = ["AnchorSettings", "Anchors", "FitSettings", "Method", "Model", "Ranking", "is_single"]

Method = Literal["dftd", "sp", "dsp", "sparse", "constant", "single_dftd", "single_constant"]
Anchors = int | list[str] | dict[str, list[str]] | None


@dataclass(frozen=True)
class AnchorSettings:
    """`anchors` is a count for the methods that choose anchors, and a list of items for the others."""

    anchors: Anchors = None
    ranking: Ranking = "mean_p"


def is_single(method: str) -> bool:
    """Whether a method takes the grouping variables one at a time."""
    return method.startswith("single_")
