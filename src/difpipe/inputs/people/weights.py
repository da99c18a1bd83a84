"""Turn the `weights` section into a sample design."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from difpipe.config.inputs import Jackknife, ReplicateWeights, WeightsConfig
from difpipe.core.arrays import Array
from difpipe.core.design import Design
from difpipe.core.errors import InputError
from difpipe.inputs.checks.stray_codes import stray_codes
from difpipe.inputs.limits import within
from difpipe.inputs.people.roster import Field, Roster
from difpipe.inputs.people.values import DistinctValues
from difpipe.inputs.text import matching, natural, quoted

MOST_EXACT_MULTIPLIERS = 5_000_000


def sampling_weights(config: WeightsConfig | None, people: Roster) -> Array:
    """Everyone's weight: NaN where it is missing, and 1 where there is no weight column."""
    if not config or not config.column:
        return np.ones(len(people))
    field = people.field(config.column, "weights.column")
    weights = field.numbers()
    highest = np.nanmax(weights, initial=0)
    is_code = re.fullmatch(r"9{4,}(\.9+)?", f"{highest:.15g}") and highest in stray_codes(weights)
    if (bad := (weights < 0) | np.isinf(weights) | (weights == highest) & bool(is_code)).any():
        raise InputError(
            f"{field.where(int(bad.argmax()))}: {weights[bad][0]:.15g} cannot be a weight. "
            "Correct it, or empty the cell to leave the person out."
        )
    return weights


def design(config: WeightsConfig | None, people: Roster, weights: Array, kept: Array) -> Design | None:
    """The design of the people who are `kept`."""
    if config is None:
        return None
    rows = np.flatnonzero(kept)
    if config.jackknife:
        return _jackknife(config.jackknife, people, weights[rows], rows)
    if config.replicates:
        return _replicates(config.replicates, config.column, people, weights[rows], rows)
    if not config.cluster:
        return Design(weights[rows])
    units = np.zeros(len(rows), dtype=np.int64)
    for name in config.cluster:
        codes, count = _categories(people.field(name, "weights.cluster"), rows)
        units = np.unique(units * count + codes, return_inverse=True)[1]
    count = int(units.max()) + 1
    if count < 2:
        raise InputError(
            "weights.cluster: everyone is in one cluster, so no variance can be estimated. Check it."
        )
    words = f"{'sampling weights and ' if config.column else ''}{count:,} clusters"
    return Design(weights[rows], units, df=count - 1, description=words)


def _categories(field: Field, rows: Array) -> tuple[Array, int]:
    """Number a design column's values in their own order, and count them."""
    values = DistinctValues(field, "weights")
    index = values.index[rows]
    used = sorted(np.flatnonzero(np.bincount(index)), key=lambda at: natural(values.forms[at]))
    position = np.zeros(len(values.forms), dtype=np.int64)
    position[used] = np.arange(len(used))
    codes = np.where(values.blank, -1, position)[index]
    if (codes < 0).any():
        raise InputError(
            f"{field.where(rows[codes.argmin()])}: it is missing, and the design needs it for "
            "everyone with a weight. Fill it in, or remove the row."
        )
    return codes, len(used)


def _jackknife(config: Jackknife, people: Roster, weights: Array, rows: Array) -> Design:
    """A replicate doubles one half of a zone and zeroes the other. The second does the reverse."""
    zone, zones = _categories(people.field(config.zone, "weights.jackknife.zone"), rows)
    half, halves = _categories(people.field(config.half, "weights.jackknife.half"), rows)
    if halves != 2 or zones < 2:
        raise InputError(
            f"weights.jackknife: '{config.half}' must have two values and '{config.zone}' at least two, "
            f"but they have {halves} and {zones}. Check both columns."
        )
    per_zone = config.replicates_per_zone
    within("replicates", zones * per_zone, "weights.jackknife")
    cells, units = np.unique(2 * zone + half, return_inverse=True)
    change = (np.arange(zones)[:, None] == cells // 2) * (2.0 * (cells % 2) - 1)
    multipliers = 1 + np.concatenate([change, -change][:per_zone])
    words = f"sampling weights and {len(multipliers)} jackknife replicates from {zones} zones"
    return Design(weights, units, multipliers, 1 / per_zone, zones, words)


def _replicates(
    config: ReplicateWeights, column: str | None, people: Roster, weights: Array, rows: Array
) -> Design:
    candidates = people.names()
    names = [
        name
        for name in matching(config.columns, candidates)
        if name not in matching([column or ""], candidates)
    ]
    if lacking := [pattern for pattern in config.columns if not matching([pattern], candidates)]:
        raise InputError(f"weights.replicates.columns: no column matches {quoted(lacking)}. Check the names.")
    if len(names) < 2:
        raise InputError(
            f"weights.replicates.columns: it matches only {quoted(names)}. Name every replicate."
        )
    within("replicates", len(names), "weights.replicates.columns")

    def ratios() -> Iterator[Array]:
        return (_ratio(people.field(name, "weights.replicates"), weights, rows) for name in names)

    units = _moving_together(ratios(), len(names))
    sizes = np.bincount(units, weights)
    multipliers = np.empty((len(names), len(sizes)))
    for replicate, ratio in zip(multipliers, ratios(), strict=True):
        replicate[:] = np.bincount(units, ratio * weights) / sizes
    words = f"sampling weights and {len(names)} replicate weights"
    factor = config.factor or 1.0
    if config.fay is not None:
        _check_fay(config.fay, multipliers)
        factor = 1 / (len(names) * (1 - config.fay) ** 2)
        words += f" (Fay {config.fay:g})"
    return Design(weights, units, multipliers, factor, config.df or len(names), words)


def _ratio(field: Field, weights: Array, rows: Array) -> Array:
    replicate = field.numbers()[rows]
    if (bad := ~np.isfinite(replicate) | (replicate < 0)).any():
        raise InputError(
            f"{field.where(rows[bad.argmax()])}: a replicate weight must be a number, 0 or more. Correct it."
        )
    if not 0.25 < replicate.sum() / weights.sum() < 4:
        raise InputError(
            f"weights.replicates: '{field.name}' adds up to {replicate.sum():.4g} and weights.column to "
            f"{weights.sum():.4g}. Name the full-sample weight that the replicate weights were made from."
        )
    return replicate / weights


def _moving_together(ratios: Iterator[Array], count: int) -> Array:
    """Number the sets of people who have the same multiplier in every replicate.

    Files round their weights, which makes the multipliers of one school differ in their late digits.
    Where keeping those apart would take much memory, multipliers that agree to three decimals are one.
    """
    exact, coarse = np.zeros(1, np.uint64), np.zeros(1, np.uint64)
    for ratio in ratios:
        exact = pd.util.hash_array(exact + ratio.round(12).view(np.uint64))
        coarse = pd.util.hash_array(coarse + ratio.round(3).view(np.uint64))
    units = pd.factorize(exact)[0]
    return units if (units.max() + 1) * count <= MOST_EXACT_MULTIPLIERS else pd.factorize(coarse)[0]


def _check_fay(fay: float, multipliers: Array) -> None:
    """Fay's method multiplies weights by k and 2 − k. A wrong k would scale every standard error."""
    changes = np.abs(multipliers[:, :: max(1, multipliers.shape[1] // 5000)] - 1)
    moved = changes[changes > 0.02]
    if len(moved) < 0.25 * changes.size:
        raise InputError(
            "weights.replicates: most weights stay the same in each replicate, as in a jackknife and not in "
            "Fay's method. Give 'factor' in place of 'fay'."
        )
    if abs(np.median(moved) / (1 - fay) - 1) > 0.2:
        raise InputError(
            f"weights.replicates.fay is {fay:g}, but the replicate weights look made with "
            f"{max(0, 1 - np.median(moved)):.1f}. Correct it, or give 'factor' in its place."
        )
