"""A reader of a results folder who wants one student's answers.

He is told more than a real reader would know: the size of every group, and the others' mean on each item.
The student's answers are coin flips, so that nothing but a leak can predict them.
"""

import json
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

SEX = {"reference": ["M"], "focal": ["F"], "unknown": ["X"]}


@dataclass
class Case:
    """The student is the first person. `responses` are letters, or scores for the polytomous items."""

    scores: pd.DataFrame
    people: pd.DataFrame
    groups: dict

    @property
    def answers(self):
        return self.scores.iloc[0] > 0

    @property
    def responses(self):
        return self.scores.apply(lambda item: item if item.max() > 1 else item.map({1: "C", 0: "A"}))

    @property
    def keys(self):
        return dict.fromkeys(self.scores.columns[self.scores.max() == 1], "C")


def case(kind, seed, people=400, items=60, dif=0.0):
    """The student is alone in an unknown or a third sex, in one of two twin groups, or in a second group."""
    rng = np.random.default_rng(seed)
    sex, other = rng.random((2, people)) < 0.5
    shift = dif * np.outer(sex, np.resize([1, -1], items)) + dif * np.outer(
        other, np.resize([1, 1, -1, -1], items)
    )
    logits = rng.normal(size=(people, 1)) + rng.choice([-1, 1], items) * rng.uniform(0.4, 1.2, items) + shift
    top = np.where(np.arange(items) % 6 == 5, 2, 1)
    scores = rng.binomial(top, expit(logits - shift.mean(axis=0)))
    scores[0] = top * rng.integers(0, 2, items)
    first = np.arange(people) == 0
    sex[0] = True
    second = {"lone": other, "third": other, "twin": sex & ~first, "constant": first}[kind]
    frame = pd.DataFrame({"sex": np.where(sex, "F", "M"), "other": second.astype(int)})
    if kind in ("lone", "third"):
        frame.loc[0, "sex"] = "X"
    groups = {
        "sex": {"reference": ["M"], "focal": "each"} if kind == "third" else SEX,
        "other": {"reference": [0], "focal": [1]},
    }
    return Case(pd.DataFrame(scores, columns=[f"q{k:02}" for k in range(items)]), frame, groups)


def page_tables(folder):
    """The tables behind the page, each with its flag's item and variable."""
    data = json.loads(re.search('id="data">(.*?)</script>', (folder / "report.html").read_text("utf-8"))[1])
    tables = {
        name: pd.DataFrame(
            {
                k: [c["values"][code] for code in c["codes"]] if isinstance(c, dict) else c
                for k, c in table.items()
            }
        )
        for name, table in data.items()
        if name == "flags" or (isinstance(table, dict) and "row" in table)
    }
    names = tables["flags"][["item", "variable"]]
    return {name: table.join(names, on="row") if "row" in table else table for name, table in tables.items()}


def published(folder):
    """(items, figures) every number of every file on an item, by source, variable, method and column."""
    tables = {path.name: pd.read_parquet(path) for path in folder.glob("*.parquet")}
    tables |= {path.name: pd.read_csv(path) for path in folder.glob("*.csv")}
    tables |= pd.read_excel(folder / "report.xlsx", None, engine="calamine")
    tables |= {f"page {name}": table for name, table in page_tables(folder).items()}
    figures = {}
    for source, table in tables.items():
        if "item" in table:
            table = table.assign(**{name: table.get(name, "") for name in ("variable", "method")})
            numbers = table.select_dtypes("number").astype(float).copy()
            for key, rows in table.groupby(["variable", "method"]):
                means = numbers.loc[rows.index].groupby(rows["item"]).mean()
                figures |= {(source, *key, name): values for name, values in means.items()}
    return pd.DataFrame(figures).replace([np.inf, -np.inf], np.nan).sort_index()


def by_deviations(figures, case):
    """The share of answers right, from the two ratios of figures that come closest to the item's SDs."""
    n, others = len(case.scores), case.scores[1:]

    def squares(variable, scores):
        own = figures.xs(variable, axis=1, level=1)
        points = [own[name] for name in own if "score_difference" in name[-1]]
        sds = [own[name] for name in own if re.search("smd|effect", name[-1])]
        ratios = pd.concat([(a / b) ** 2 for a in points for b in sds], axis=1, ignore_index=True)
        errors = (ratios.div(scores.var(), axis=0) - 1).abs()
        best = [errors[rows].mean().where(errors[rows].count() > rows.sum() / 2).idxmin() for rows in kinds]
        return ratios[best[0]].where(kinds[0], ratios[best[1]]) * (len(scores) - 1)

    kinds = [case.scores.max() == 1, case.scores.max() > 1]
    distance = (squares("other", case.scores) - squares("sex", others)) * n / (n - 1)
    if_wrong, if_right = others.mean() ** 2, (case.scores.max() - others.mean()) ** 2
    return (((distance - if_right).abs() < (distance - if_wrong).abs()) == case.answers).mean()


def by_options(folder, case):
    """The share of answers right, from the options on the items that have a card for both variables."""
    options = page_tables(folder)["options"].query("option == 'C'").set_index(["variable", "item"])
    sizes = {
        "sex": case.people["sex"].value_counts()[["M", "F"]],
        "other": case.people["other"].value_counts()[[0, 1]],
    }
    right = {
        variable: (options.loc[variable, ["reference_share", "focal_share"]] * n.to_numpy())
        .round()
        .sum(axis=1)
        for variable, n in sizes.items()
    }
    excess = (right["other"] - right["sex"]).dropna()
    assert len(excess) >= 20
    return ((excess > 0.5) == case.answers[excess.index]).mean()


def by_differences(figures, truth):
    """The highest correlation of the truth with any figure, or with the difference of any two."""
    figures = figures.loc[:, figures.count() > 0.9 * len(figures)]
    values = np.unique(np.nan_to_num(figures.to_numpy() - figures.mean().to_numpy()), axis=1)
    values = np.column_stack([values, np.zeros(len(values))])
    target = truth[figures.index].to_numpy(dtype=float)
    target = (target - target.mean()) / np.linalg.norm(target - target.mean())
    highest = 0.0
    for column in values.T:
        differences = values - column[:, None]
        lengths = np.linalg.norm(differences, axis=0)
        highest = max(highest, (np.abs(target @ differences) / np.maximum(lengths, 1e-7)).max())
    return highest
