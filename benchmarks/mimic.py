"""MIMIC against the programs that people use for it now: mirt in R and in Python, and lavaan."""

from pathlib import Path

import numpy as np
import pandas as pd

import difpipe
from benchmarks.harness import Result, time_call
from benchmarks.mimic_data import ask_peer, simulated
from difpipe.simulate.generate import Planted

R_CODE = Path(__file__).parents[1] / "tests" / "reference" / "r"
ANCHORS = 4
MIRT_WITHIN = 0.01  # Both stop early at their default tolerance. The tests compare at a tight one.
# PyPI's mirt is timed on its default grid. That is too coarse for 40 items and moves every effect by about
# 0.02, so its answer comes from a second run on a finer one.
DEFAULT_NODES, FINE_NODES = 21, 41
LAVAAN_WITHIN = 0.002
GUESSING_WITHIN = 0.5  # In SEs. mirt stops early, and has no priors on intercepts and shifts.
PLANTED = tuple(Planted(5 + 2 * k, k % 5, 0.6) for k in range(15))


def run(quick: bool) -> list[Result]:
    return [
        *against_mirt(2_000 if quick else 20_000),
        with_guessing(2_000 if quick else 20_000),
        against_lavaan(30),
        *(purification(*case) for case in [(1_000, 30, "linear"), (1_000, 30, "2pl"), (20_000, 40, "2pl")]),
    ]


def against_mirt(people: int) -> list[Result]:
    """The whole default analysis of five variables, against one fit for one variable."""
    sample = simulated(people, 40, 5, planted=PLANTED)
    responses, groups = sample.frames()
    ours = time_call(lambda: difpipe.mimic(responses, groups), memory=True)
    same_fit = difpipe.mimic(
        responses, groups[["g1"]], method="constant", anchors=responses.columns[:ANCHORS]
    )
    in_r = ask_peer("two_groups.R", sample, ANCHORS)
    default, fine = (ask_peer("two_groups.py", sample, ANCHORS, n) for n in (DEFAULT_NODES, FINE_NODES))
    grids = f" on {FINE_NODES} nodes; timed on its default {DEFAULT_NODES}"
    results = []
    for peer, theirs, answer, remark in [("R's mirt", in_r, in_r, ""), ("PyPI's mirt", default, fine, grids)]:
        gap = answer and np.abs(same_fit["estimate"].to_numpy() - answer["estimate"])[ANCHORS:].max()
        results.append(
            Result(
                f"p-DFTD, {people:,} × 40 × 5",
                "Python",
                ours.seconds,
                f"{peer}, one two-group fit",
                theirs and theirs["seconds"],
                target=50,
                agrees=theirs and bool(gap <= MIRT_WITHIN),
                peak_mib=ours.peak_mib,
                note=f"that fit's effects within {gap:.4f}{remark}" if theirs else "",
            )
        )
    return results


def with_guessing(people: int) -> Result:
    """The whole `3pl` analysis of five variables, against one 3PL fit for one variable."""
    sample = simulated(people, 40, 5, guessing=0.2, planted=PLANTED)
    responses, groups = sample.frames()
    ours = time_call(lambda: difpipe.mimic(responses, groups, model="3pl"), memory=True)
    theirs, agrees, note = ask_peer("guessing.R", sample, ANCHORS), None, ""
    if theirs:
        anchors = responses.columns[:ANCHORS]
        same = difpipe.mimic(responses, groups[["g1"]], model="3pl", method="constant", anchors=anchors)
        gap = ((same["estimate"] - theirs["estimate"]) / same["se"])[ANCHORS:].abs().max(skipna=False)
        agrees, note = bool(gap <= GUESSING_WITHIN), f"that fit's effects within {gap:.2f} SE"
    return Result(
        f"`3pl` p-DFTD, {people:,} × 40 × 5",
        "Python",
        ours.seconds,
        "R's mirt, one two-group 3PL fit",
        theirs and theirs["seconds"],
        target=10,
        agrees=agrees,
        peak_mib=ours.peak_mib,
        note=note,
    )


def against_lavaan(items: int) -> Result:
    sample = simulated(1_000, items, 5, dif_share=0.2)
    responses, groups = sample.frames()
    ours = time_call(lambda: difpipe.mimic(responses, groups, model="linear"), repeats=20, memory=True)
    theirs = ask_peer("lavaan.R", sample, R_CODE)
    agrees, note = None, ""
    if theirs:
        names = {f"i{number + 1}": name for number, name in enumerate(responses)}
        rows = pd.DataFrame(theirs).replace({"item": names}).set_index(["item", "variable"])
        # An effect that only one side tested means different anchors, and leaves a NaN.
        tested = ours.value[~ours.value["anchor"]].set_index(["item", "variable"])
        gap = (tested["estimate"] - rows["estimate"]).abs().max(skipna=False)
        agrees = bool(gap <= LAVAAN_WITHIN)
        note = "other anchors" if np.isnan(gap) else f"the same anchors, effects within {gap:.5f}"
    return Result(
        f"`linear` p-DFTD, 1,000 × {items} × 5",
        "Python",
        ours.seconds,
        f"lavaan, {items + 1} fits",
        theirs and theirs["seconds"],
        target=300,
        agrees=agrees,
        peak_mib=ours.peak_mib,
        note=note,
    )


def purification(people: int, items: int, model: str) -> Result:
    responses, groups = simulated(people, items, 5, dif_share=0.2).frames()

    def seconds(method: str) -> float:
        return time_call(lambda: difpipe.mimic(responses, groups, model=model, method=method), 10).seconds

    case = f"`{model}` p-SP, {people:,} × {items} × 5"
    return Result(case, "Python", seconds("sp"), "difpipe's p-DFTD", seconds("dftd"), target=1 / 2)
