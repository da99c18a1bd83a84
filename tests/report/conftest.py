from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
import yaml

from difpipe.config.load import load_config
from difpipe.consequences.analysis import consequences, item_sets
from difpipe.consequences.bundles import bundle_labels, bundles
from difpipe.inputs.check import check
from difpipe.mh.analysis import analyse
from difpipe.mh.matching import match
from difpipe.mimic_analysis import analysis as mimic
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings, is_single
from difpipe.report.cycle import gather_cycle
from difpipe.report.results import write_report, write_workbook
from difpipe.report.run import CycleSources, Provenance, Settings
from difpipe.simulate.demo import write_demo
from difpipe.simulate.generate import Planted, Scenario, generate
from difpipe.verdicts.findings import review_test
from difpipe.verdicts.groups import summarise_groups
from validation._attacks import page_tables


def run_of(path):
    """A config's stages in one process."""
    config = load_config(path)
    [(name, test)] = config.tests.items()
    assembly = check(test, config.folder)
    sample, settings = assembly.sample, test.mimic.part(FitSettings)
    fits = {
        single: mimic.fit_sample(sample, settings, single) for single in {*map(is_single, test.mimic.methods)}
    }
    results = []
    for method in test.mimic.methods:
        fit = fits[is_single(method)]
        choice = mimic.choose_anchors(fit, None, method, test.mimic.anchors_for(method))
        results.append(mimic.test_items(sample, fit, choice, method))
    joint = fits.get(False)
    findings = review_test(
        summarise_groups(sample),
        assembly.summary,
        analyse(sample, test.mh, classes=test.classes),
        results,
        slopes=joint and mimic.test_slopes(sample, joint),
        ranking=joint and mimic.rank_items(joint),
        item_parameters=joint and mimic.describe_items(sample, joint),
        notes=[mimic.diagnose(sample, joint)] if joint else [],
        classes=test.classes,
        rule=test.review,
    )
    found = consequences(sample, item_sets(findings.flags), test.cuts)
    labels = bundle_labels(sample.responses.items, assembly.summary.item_labels, test.bundles)
    sums = bundles(sample, match(sample.responses, test.mh), findings.mh, labels, test.classes)
    findings = replace(findings, consequences=found.table, gaps=found.gaps, bundles=sums)
    used = Settings(test.mh, settings, test.mimic.part(AnchorSettings))
    provenance = Provenance({path.name: "0" * 64}, {"difpipe": "0"}, {"cycle": config.cycle.cycle})
    return CycleSources(config.cycle.cycle, {name: findings}, {name: used}, provenance)


class Results:
    """A written results folder."""

    def __init__(self, folder, run):
        self.cycle = gather_cycle(run)
        self.folder, self.run, self.summary = folder, run, write_report(folder, self.cycle)
        self.html = (folder / "report.html").read_text("utf-8")

    @cached_property
    def whole(self):
        """The folder with its workbook and chapter, which most tests can do without."""
        write_workbook(self.folder, self.cycle)
        return self.folder

    def table(self, name):
        return pd.read_parquet(self.folder / f"{name}.parquet")

    def sheet(self, name):
        return pd.read_excel(
            self.whole / "report.xlsx", name, engine="calamine", dtype=object, na_filter=False
        )

    def data(self, name):
        """A table of the data behind the page."""
        return page_tables(self.folder)[name]


@pytest.fixture(scope="session")
def publish(tmp_path_factory):
    return lambda run, **changes: Results(tmp_path_factory.mktemp("results"), replace(run, **changes))


@pytest.fixture(scope="session")
def analysed(tmp_path_factory):
    """The run of a table of scores and a table of groups, which are 0 and 1 unless the config says more."""

    def run(scores, people, item_table=None, keys=None, blank=None, **config):
        folder = tmp_path_factory.mktemp("cycle")
        pd.concat([scores, people], axis=1).to_parquet(folder / "data.parquet")
        responses = {"files": ["data.parquet"], "items": list(scores.columns)}
        responses |= {name: value for name, value in {"keys": keys, "blank": blank}.items() if value}
        if item_table is not None:
            item_table.to_csv(folder / "items.csv", index=False)
            responses["item_table"] = "items.csv"
        groups = {name: {"reference": [0], "focal": [1]} for name in people}
        settings = {"cycle": "now", "responses": responses, "groups": groups} | config
        (folder / "config.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")
        return run_of(folder / "config.yaml")

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory, publish):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return publish(run_of(folder / "config.yaml"))


@pytest.fixture(scope="session")
def hostile(analysed, publish):
    """Flagged items, groups and labels whose names are formulas and markup."""
    names = ["=1+1", "<script>window.hit=1</script>", "@SUM(A1)", "007", "a&b _x0041_ é", "<!--"]
    planted = tuple(Planted(item, 0, 1.2 * (-1) ** item) for item in range(len(names)))
    scores, groups = generate(Scenario(people=1500, items=24, planted=planted), 1).frames()
    scores.columns = [*names, *scores.columns[len(names) :]]
    reference, focal = "</script><b>", "-2+3"
    people = pd.DataFrame({"<i>sex": np.where(groups["g1"] == 1, focal, reference)})
    labels = pd.DataFrame({"item": scores.columns, "=topic": '<img src="data:," onerror="window.hit=1">'})
    labels["n"] = "3"
    groups = {"<i>sex": {"reference": [reference], "focal": [focal]}}
    return publish(analysed(scores, people, labels, groups=groups, cycle="<u>now"))


@pytest.fixture(scope="session")
def cycles(analysed):
    """Six cycles in which item_03 has moderate DIF against a group of 40."""
    scenario = Scenario(
        people=800, items=12, focal_share=0.05, fixed_sizes=True, planted=(Planted(2, 0, 0.7),)
    )
    return [
        analysed(*generate(scenario, k).frames(), cycle=f"year {k}", mimic={"methods": ["dftd"]})
        for k in range(6)
    ]


@pytest.fixture
def decided(tmp_path):
    """One of `cycles`, with the board's decision on item_03."""

    def with_decision(run, decision):
        answers = {"cycle": run.cycle, "test": "main", "item": "item_03", "variable": "g1"}
        answers |= {"reference": 0, "focal": 1, "decision": decision}
        pd.DataFrame([answers]).to_excel(tmp_path / f"{decision}.xlsx", index=False, engine="xlsxwriter")
        return replace(run, decisions=tmp_path / f"{decision}.xlsx")

    return with_decision


@pytest.fixture(scope="session")
def passage(analysed, publish):
    """It has a cut. For g1, a passage's six items are each a little harder, and one other is much harder."""
    planted = (*(Planted(item, 0, 0.3) for item in range(6)), Planted(20, 0, 1.0))
    scores, groups = generate(Scenario(people=12_000, items=30, variables=2, planted=planted), 1).frames()
    labels = pd.DataFrame({"item": scores.columns, "passage": [f"P{1 + k // 6}" for k in range(30)]})
    config = {"cuts": {"pass": 15}, "bundles": ["passage"], "mimic": {"methods": []}}
    return publish(analysed(scores, groups, labels, **config))
