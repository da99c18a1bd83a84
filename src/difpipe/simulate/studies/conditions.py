"""One replication through the stages that a cycle takes, scored against the truth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from difpipe.anchors.selection import anchor_counts
from difpipe.anchors.strategies import strategy_of
from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA, DELTA_PER_LOGIT, FLAGGED
from difpipe.core.tables import ROW_KEY, Status
from difpipe.mh import analysis as mh
from difpipe.mimic_analysis import analysis as mimic
from difpipe.mimic_analysis.settings import AnchorSettings
from difpipe.simulate.generate import Simulated
from difpipe.simulate.studies.config import ConditionsStudy
from difpipe.simulate.studies.tally import Tally, tally
from difpipe.verdicts.flags import Verdict, flag_items, headline_method
from difpipe.verdicts.groups import summarise_groups


def replicate(study: ConditionsStudy, sample: Simulated, rng: np.random.Generator) -> Iterator[Tally]:
    tables = {name: mh.analyse(sample, settings).table for name, settings in study.mh.items()}
    given = AnchorSettings(_pure_anchors(sample, study.anchors, rng))
    anchors = [given if strategy_of(m).given else AnchorSettings(study.anchors) for m in study.mimic]
    with_slopes = study.verdict and headline_method(study.mimic) in study.mimic
    analysis = mimic.analyse(sample, study.fit, study.mimic, anchors, slopes=with_slopes)
    tables |= {method: result.table for method, result in zip(study.mimic, analysis.results, strict=True)}
    measures = {name: _measures(table, sample) for name, table in tables.items()}

    if study.verdict:
        headline = tables.get(headline_method(study.mimic))
        slopes = analysis.slopes
        if slopes is not None:
            measures["slopes"] = {"flagged": slopes["sizeable"], "significant": slopes["p"] < ALPHA}
        if study.mh:
            associations = summarise_groups(sample).associations
            first = tables[next(iter(study.mh))]
            flags = flag_items(first, headline, slopes, associations)
            verdicts = first[ROW_KEY].merge(flags, how="left", on=ROW_KEY)["verdict"]
            measures["verdict"] = {"flagged": verdicts == Verdict.REVIEW, "clear": verdicts == Verdict.CLEAR}

    subsets = _subsets(sample)
    for name, columns in measures.items():
        for measure, column in columns.items():
            values = column.to_numpy(dtype=float).reshape(sample.truth.dif.shape)
            yield from (tally(name, subset, measure, values[chosen]) for subset, chosen in subsets.items())


def _measures(table: pd.DataFrame, sample: Simulated) -> dict[str, pd.Series]:
    error = table["delta"] - DELTA_PER_LOGIT * sample.truth.dif.ravel()
    return {
        "flagged": table["dif_class"].isin(FLAGGED),
        "class_c": table["dif_class"] == "C",
        "significant": table["p"] < ALPHA,
        "analysed": table["status"] == Status.OK,
        "delta_error": error.where(table["item_type"] == "binary"),
    }


def _subsets(sample: Simulated) -> dict[str, Array]:
    """Each test of an item for a variable is in exactly one."""
    truth = sample.truth
    nonuniform = truth.log_slope_ratio != 0
    uniform = (truth.dif != 0) & ~nonuniform
    unmeasured = truth.unmeasured_dif.any(axis=1, keepdims=True) & ~uniform & ~nonuniform
    fair = ~(uniform | nonuniform | unmeasured)
    return {"fair": fair, "uniform": uniform, "nonuniform": nonuniform, "unmeasured": unmeasured}


def _pure_anchors(sample: Simulated, count: int | None, rng: np.random.Generator) -> dict[str, list[str]]:
    everything = np.ones(sample.truth.dif.shape, dtype=bool)
    anchors = sample.truth.pure_anchors(int(anchor_counts(everything, count)[0]), rng)
    names = np.array(sample.responses.items.names)
    return {
        v.name: names[chosen].tolist() for v, chosen in zip(sample.groups.variables, anchors.T, strict=True)
    }
