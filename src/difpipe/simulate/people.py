"""Simulated examinees: their groups, abilities, clusters and weights."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from difpipe.core.arrays import Array
from difpipe.core.design import Design
from difpipe.simulate.scenario import Scenario


@dataclass(frozen=True)
class People:
    """`focal` is boolean (people, variables), before any value goes missing. The rest are (people,)."""

    focal: Array
    ability: Array
    outlier: Array
    cluster: Array | None


def draw_people(scenario: Scenario, rng: Generator) -> People:
    count = scenario.people
    cluster = np.arange(count) * scenario.clusters // count if scenario.clusters else None

    def clustered(own: Array) -> Array:
        if cluster is None:
            return own
        shared = rng.standard_normal(scenario.clusters)[cluster]
        return scenario.cluster_share**0.5 * shared + (1 - scenario.cluster_share) ** 0.5 * own

    # Normals that correlate sin(πφ/2), cut at their medians, give binary variables that correlate φ.
    underlying = np.sin(np.pi * scenario.correlation / 2)
    common = underlying**0.5 * clustered(rng.standard_normal(count))
    focal = np.empty((count, scenario.variables), dtype=bool)
    mean, spread, outlier = np.zeros(count), np.ones(count), np.zeros(count, dtype=bool)
    settings = map(scenario.each, ("focal_share", "impact", "spread_ratio", "outliers"))
    for variable, (share, impact, ratio, outliers) in enumerate(zip(*settings, strict=True)):
        latent = clustered(rng.standard_normal(count))
        if variable not in scenario.independent:
            latent = common + (1 - underlying) ** 0.5 * latent
        size = min(round(share * count), count - 1)
        member = latent < (np.partition(latent, size)[size] if scenario.fixed_sizes else ndtri(share))
        focal[:, variable] = member
        mean += impact * member
        spread *= 1 + (ratio - 1) * member
        if outliers:
            outlier |= member & (rng.random(count) < outliers)
    if scenario.opposite_skew:
        spread[focal[:, 0]] *= -1
    ability = mean + spread * clustered(_skewed(scenario.skew, count, rng))
    return People(focal, ability.astype(np.float32), outlier, cluster)


def _skewed(skew: float, count: int, rng: Generator) -> Array:
    """Mean 0, SD 1 and the given skewness, from a gamma distribution."""
    if skew == 0:
        return rng.standard_normal(count)
    shape = 4 / skew**2
    return np.sign(skew) * (rng.standard_gamma(shape, count) - shape) / shape**0.5


def draw_design(scenario: Scenario, cluster: Array | None, rng: Generator) -> Design | None:
    """Weights that vary by cluster, or by person where there are no clusters."""
    if cluster is None and not scenario.weight_sd:
        return None
    weights = np.exp(scenario.weight_sd * rng.standard_normal(scenario.clusters or scenario.people))
    if cluster is None:
        return Design(weights)
    if not scenario.jackknife:
        return Design(weights[cluster], cluster, df=scenario.clusters - 1, description="clusters")
    multipliers = 1.0 + np.kron(np.eye(scenario.clusters // 2), [[1, -1], [-1, 1]])
    return Design(weights[cluster], cluster, multipliers, 0.5, scenario.clusters // 2, "jackknife zones")
