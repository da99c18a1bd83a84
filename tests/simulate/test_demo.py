import pandas as pd
import pytest

from difpipe import InputError
from difpipe.config.load import load_config
from difpipe.inputs.check import check
from difpipe.mh import analysis as mh
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis.analysis import analyse, fit_sample
from difpipe.mimic_analysis.analysis import test_slopes as slope_tests
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.simulate.demo import write_demo
from difpipe.simulate.studies.fitted import fit_bank


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))


def pairs(rows):
    return set(zip(rows["item"], rows["variable"], strict=True))


def test_the_demo_shows_its_planted_dif_and_one_item_biased_only_through_an_omitted_variable(demo):
    config = load_config(demo)
    sample = check(*config.tests.values(), config.folder).sample
    planted = pd.read_csv(demo.parent / "data" / "planted.csv")
    uniform, omitted = pairs(planted.query("delta != 0")), {("M13", "books")}

    by_mh = mh.analyse(sample, MHSettings()).table
    by_mimic = analyse(sample, FitSettings(), ["dftd"]).results[0].table
    assert pairs(by_mh[by_mh["dif_class"].isin(["B", "C"])]) == uniform | omitted
    assert pairs(by_mimic[by_mimic["dif_class"].isin(["B", "C"])]) == uniform
    slopes = slope_tests(sample, fit_sample(sample, FitSettings()))
    assert pairs(slopes[slopes["sizeable"]]) == pairs(planted.query("slope_ratio != 1"))


def test_a_plan_can_take_its_items_from_the_demo(demo):
    assert sorted(fit_bank(demo, None).max_score) == [1] * 24 + [2] * 6


def test_the_demo_can_be_written_again_but_never_over_a_users_file(demo, tmp_path):
    assert write_demo(demo.parent) == demo
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match="is not the simulated file"):
        write_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
