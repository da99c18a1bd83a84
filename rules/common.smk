# `<work>` is the config's work folder. Each rule's `job` input describes one job to its script, and its hash
# decides whether the job is done: see docs/reruns.md.

from difpipe.config.methods import RANKED_ANCHORS
from difpipe.mimic_analysis.settings import FitSettings, is_single
from difpipe.report.run import OFFICE_FILES, OUTPUT_FILES
from difpipe.workflow.basis import consulted
from difpipe.workflow.cycle import CycleRun

cycle = CycleRun(workflow, config)
job, launch, memory, minutes = cycle.job, cycle.launch, cycle.memory, cycle.minutes


pathvars:
    work=cycle.work,


wildcard_constraints:
    test="[A-Za-z0-9-][A-Za-z0-9_-]*",
    kind="responses|background",
    file="[^/]+",
    model="joint|single",
    method="[a-z_]+",


def test(w):
    """The settings of the test that a job belongs to."""
    return cycle.tests[w.test]


def setting(section, only=None):
    """A section of the test's settings. With `only`, a change to its other keys redoes nothing."""
    return lambda w: test(w).model_dump(mode="json", include={section: set(only) if only else True})[section]


# Reading the files


def files(w, kind):
    return list(cycle.files(w.test, kind).values())


def raw_file(w):
    return cycle.files(w.test, w.kind)[w.file]


def file_and_catalogs(w):
    return cycle.raw([raw_file(w), *files(w, "catalogs")])


def item_table_and_catalogs(w):
    return cycle.raw(files(w, "item_table") + files(w, "catalogs"), test(w).responses.item_table)


def history_and_decisions(w):
    return cycle.raw(consulted(cycle.plan.settings))


def decisions_file(w):
    return cycle.raw(filter(None, [cycle.plan.settings["decisions"]]))


def ingested(kind):
    return lambda w: [f"<work>/{w.test}/{kind}/{file}.parquet" for file in cycle.files(w.test, kind)]


def reading(w):
    if w.kind == "background":
        return test(w).inputs()["background"] | {"file": [raw_file(w)]}
    return test(w).reading().model_dump(mode="json")


def input_settings(w):
    """The patterns only find the files, so rewriting them reads nothing again."""
    inputs = test(w).inputs()
    return inputs | {"responses": inputs["responses"] | {"files": files(w, "responses")}}


def scoring(w):
    """Only the matching reads `outside_missing`, so a change to it refits nothing."""
    inputs = input_settings(w)
    return inputs | {"responses": inputs["responses"] | {"outside_missing": None}}


def if_outside_score(function):
    return lambda w: function(w) if test(w).mh.outside_score else []


def if_bundles(path):
    return lambda w: path if test(w).bundles else []


# The MIMIC methods, which share the saturated fits and the rankings


def model_of(method):
    return "single" if is_single(method) else "joint"


def fit_of_method(w):
    return f"<work>/{w.test}/fit/{model_of(w.method)}.parquet"


def ranking_of_method(w):
    return f"<work>/{w.test}/ranking/{model_of(w.method)}.parquet" if w.method in RANKED_ANCHORS else []


def of_each_method(pattern):
    return lambda w: [pattern.format(test=w.test, method=method) for method in test(w).mimic.methods]


def joint_methods(w):
    return {method for method in test(w).mimic.methods if not is_single(method)}


def if_joint(path):
    return lambda w: path if joint_methods(w) else []


def if_ranked(path):
    return lambda w: path if joint_methods(w) & set(RANKED_ANCHORS) else []


def if_slopes(path):
    return lambda w: path if joint_methods(w) and test(w).mimic.slopes else []
