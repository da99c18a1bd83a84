"""Everything that a report says about one test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from difpipe.core.rules import BY_PROBABILITY, ETS, ClassRules, ReviewRule
from difpipe.core.tables import COMPARISON_KEY, ROW_KEY
from difpipe.verdicts.agreement import compare_methods
from difpipe.verdicts.flags import flag_items, headline_method
from difpipe.verdicts.withheld import Withheld

if TYPE_CHECKING:
    from difpipe.inputs.summary import InputSummary
    from difpipe.mh.analysis import MHResult
    from difpipe.mimic_analysis.analysis import MimicResult
    from difpipe.verdicts.groups import GroupSummary

ITEM_COLUMNS = ["item", "item_type", "role", "max_score"]


@dataclass(frozen=True)
class Findings:
    """The tables of one test, none with a row per person.

    `curves` is the headline MIMIC method's alone. `items` holds ITEM_COLUMNS and the item table's labels, and
    `groups` each group's people, and its responses that were omitted, not reached or blank. The last three
    rest on the others, and are filled in later.
    """

    n_people: int
    design: str
    classes: ClassRules
    rule: ReviewRule
    flags: pd.DataFrame
    mh: pd.DataFrame
    mimic: pd.DataFrame
    slopes: pd.DataFrame
    ranking: pd.DataFrame
    agreement: pd.DataFrame
    impact: pd.DataFrame
    test_effect: pd.DataFrame
    item_parameters: pd.DataFrame
    levels: pd.DataFrame
    curves: pd.DataFrame
    options: pd.DataFrame
    items: pd.DataFrame
    booklets: pd.DataFrame
    exclusions: pd.DataFrame
    groups: pd.DataFrame
    sizes: pd.DataFrame
    associations: pd.DataFrame
    rules: pd.DataFrame
    notes: pd.DataFrame
    consequences: pd.DataFrame = field(default_factory=pd.DataFrame)
    gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    bundles: pd.DataFrame = field(default_factory=pd.DataFrame)


def review_test(
    groups: GroupSummary,
    inputs: InputSummary,
    mh: MHResult,
    mimic: Sequence[MimicResult],
    *,
    slopes: pd.DataFrame | None = None,
    ranking: pd.DataFrame | None = None,
    item_parameters: pd.DataFrame | None = None,
    notes: Iterable[pd.DataFrame] = (),
    classes: ClassRules = ETS,
    rule: ReviewRule = BY_PROBABILITY,
) -> Findings:
    """Bring one test's results together, and reach the verdicts. `mimic` has one result per method."""
    withheld = Withheld(groups, mh.table)
    mh, mimic = withheld.from_mh(mh), [withheld.from_mimic(result) for result in mimic]
    slopes, ranking = (
        None if table is None else withheld.from_table(table, "collinear", "small")
        for table in (slopes, ranking)
    )
    results = {result.table["method"].iloc[0]: result for result in mimic}
    tables = {method: result.table for method, result in results.items()}
    headline = headline_method(results)
    agreement = compare_methods(tables, groups.associations)
    all_notes = [inputs.notes, mh.notes, withheld.notes(), *notes, *(result.notes for result in mimic)]
    field_test = inputs.items.loc[inputs.items["role"] == "field_test", "item"]
    labels = inputs.item_labels.rename(
        columns={name: f"{name} (item)" for name in ["cycle", "test", *ITEM_COLUMNS[1:]]}
    )
    return Findings(
        n_people=groups.n_people,
        design=groups.design,
        classes=classes,
        rule=rule,
        flags=flag_items(
            mh.table, tables.get(headline), slopes, groups.associations, field_test, classes, rule
        ),
        mh=mh.table,
        mimic=_stack(tables.values(), [*ROW_KEY, "model", "method"]),
        slopes=_stack([slopes], ROW_KEY),
        ranking=_stack([ranking], ROW_KEY),
        agreement=agreement,
        impact=_stack((result.impact for result in mimic), [*COMPARISON_KEY, "method"]),
        test_effect=_stack((result.test_effect for result in mimic), [*COMPARISON_KEY, "method"]),
        item_parameters=_stack([item_parameters], ["item", "item_type"]),
        levels=mh.levels,
        curves=_stack([results[headline].curves] if headline else [], ROW_KEY),
        options=inputs.options,
        items=inputs.items[ITEM_COLUMNS].merge(labels, how="left", on="item"),
        booklets=inputs.booklets,
        exclusions=inputs.exclusions,
        groups=inputs.groups,
        sizes=groups.sizes,
        associations=groups.associations,
        rules=mh.rules,
        notes=pd.concat(all_notes).drop_duplicates("message", ignore_index=True),
    )


def item_labels(items: pd.DataFrame) -> list[str]:
    """The columns of an `items` table that are the user's own."""
    return [name for name in items if name not in ("cycle", "test", *ITEM_COLUMNS)]


def _stack(tables: Iterable[pd.DataFrame | None], key: list[str]) -> pd.DataFrame:
    """The tables that exist, one under another. If none does, the key columns alone."""
    present = [table for table in tables if table is not None]
    return pd.concat(present, ignore_index=True) if present else pd.DataFrame(columns=key, dtype="str")
