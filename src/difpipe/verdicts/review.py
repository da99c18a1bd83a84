"""From a sample to its review list in one call, with only the stages that the list rests on."""

from dataclasses import replace
from itertools import compress

import pandas as pd

from difpipe.config.methods import Methods
from difpipe.core.arrays import Array
from difpipe.core.sample import Sample
from difpipe.core.tables import Note
from difpipe.mh.analysis import tabulate
from difpipe.mh.matching import match
from difpipe.mimic_analysis.analysis import analyse
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.verdicts.flags import flag_items, headline_method
from difpipe.verdicts.groups import summarise_groups


def review_sample(
    sample: Sample, options: Methods, outside: Array | None = None
) -> tuple[pd.DataFrame, list[Note]]:
    """The `flags` table, and the methods' notes."""
    mimic, classes, items = options.mimic, options.classes, sample.responses.items
    plain = replace(options.mh, controlled=False, diagnostics=False)
    mh, notes = tabulate(sample, plain, match(sample.responses, plain, outside), classes)
    headline = [method for method in mimic.methods if method == headline_method(mimic.methods)]
    anchors = [replace(mimic.anchors_for(method), ranking=mimic.ranking) for method in headline]
    slopes = mimic.slopes and bool(mimic.methods)
    fitted = analyse(sample, mimic.part(FitSettings), headline, anchors, classes, slopes=slopes)
    flags = flag_items(
        mh,
        fitted.results[0].table if headline else None,
        fitted.slopes,
        summarise_groups(sample).associations,
        compress(items.names, items.field_test),
        classes,
        options.review,
    )
    return flags, [*notes, *fitted.notes]
