"""Each design gives the variance of a weighted total that its definition gives, person by person."""

import numpy as np
import pandas as pd
import pytest

from difpipe import InputError
from difpipe.inputs.people import weights


@pytest.fixture
def survey(frame):
    school = np.arange(len(frame)) // 6
    weight = np.random.default_rng(1).uniform(20, 3000, len(frame)).round(2)
    return frame.assign(w=weight, school=school, zone=school // 2 + 1, half=school % 2)


def variance(assembly, survey):
    design = assembly.sample.design
    totals = np.bincount(design.units, design.weights * survey["Q1"])
    return (design.deviations(totals[:, None]) ** 2).sum()


def squared_deviations(replicates, survey):
    return sum(((replicate - survey["w"]) @ survey["Q1"]) ** 2 for replicate in replicates)


@pytest.mark.parametrize(("per_zone", "doubled", "factor"), [(2, (1, 0), 0.5), (1, (1,), 1.0)])
def test_jackknife(survey, read, per_zone, doubled, factor):
    survey = survey[survey["school"] != 3]
    jackknife = {"zone": "zone", "half": "half", "replicates_per_zone": per_zone}
    assembly = read(survey, weights={"column": "w", "jackknife": jackknife})
    replicates = [
        survey["w"] * np.where(survey["zone"] == zone, 2 * (survey["half"] == half), 1)
        for zone in range(1, 11)
        for half in doubled
    ]
    assert variance(assembly, survey) == pytest.approx(factor * squared_deviations(replicates, survey))
    assert assembly.sample.design.df == 10


def with_fay(survey, fay):
    signs = np.random.default_rng(2).choice([-1, 1], (12, 11))[:, survey["zone"]] * (
        2 * survey["half"].to_numpy() - 1
    )
    return survey.assign(
        **{f"w{at}": (survey["w"] * (1 + (1 - fay) * row)).round(4) for at, row in enumerate(signs)}
    )


@pytest.mark.parametrize(("method", "factor"), [({"fay": 0.3}, 1 / (12 * 0.49)), ({"factor": 0.9}, 0.9)])
def test_supplied_replicates(survey, read, method, factor):
    data = with_fay(survey, 0.3)
    assembly = read(data, weights={"column": "w", "replicates": {"columns": "w*", **method}})
    expected = factor * squared_deviations([data[f"w{at}"] for at in range(12)], survey)
    assert variance(assembly, survey) == pytest.approx(expected, rel=1e-9)


def test_in_a_large_file_rounded_replicates_fall_back_into_their_schools(survey, read, monkeypatch):
    data = with_fay(survey.assign(w=survey["w"] + 0.00013), 0.5)
    setting = {"column": "w", "replicates": {"columns": "w*", "fay": 0.5}}
    exact = variance(read(data, weights=setting), survey)
    monkeypatch.setattr(weights, "MOST_EXACT_MULTIPLIERS", 0)
    assembly = read(data, weights=setting)
    assert assembly.sample.design.multipliers.shape == (12, 20)
    assert variance(assembly, survey) == pytest.approx(exact, rel=1e-5)


def test_a_wrong_fay_coefficient_is_refused(survey, read):
    with pytest.raises(InputError, match=r"look made with 0\.5"):
        read(with_fay(survey, 0.5), weights={"column": "w", "replicates": {"columns": "w*", "fay": 0}})


def test_clusters(survey, read):
    assembly = read(survey, weights={"column": "w", "cluster": ["zone", "half"]})
    totals = (survey["w"] * survey["Q1"]).groupby(survey["school"]).sum()
    assert variance(assembly, survey) == pytest.approx(20 * totals.var())
    assert assembly.sample.design.df == 19


def test_people_without_weight_are_left_out_and_counted(survey, read):
    survey.loc[[0, 1], "w"] = [0, np.nan]
    assembly = read(survey, weights={"column": "w"})
    np.testing.assert_array_equal(assembly.sample.design.weights, survey["w"][2:])
    assert dict(assembly.summary.exclusions.to_numpy()) == {"no weight": 1, "zero weight": 1}


@pytest.mark.parametrize(("column", "value"), [("w", -1), ("w", "heavy"), ("zone", "")])
def test_a_bad_design_value_is_placed(survey, read, column, value):
    survey = survey.astype({column: object})
    survey.loc[3, column] = value
    with pytest.raises(InputError, match=f"row 5, column '{column}'"):
        read(survey, weights={"column": "w", "jackknife": {"zone": "zone", "half": "half"}})


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_weights_may_have_thousands_separators(survey, read, marks):
    spelled = survey["w"].map("{:,.2f}".format).str.translate(str.maketrans(",.", marks))
    design = read(survey.assign(w=spelled), weights={"column": "w"}).sample.design
    np.testing.assert_allclose(design.weights, survey["w"])


def test_a_comma_that_could_mean_either_is_asked_about(survey, read):
    data = survey.assign(w=pd.Series(["1,250", "980"] * 60))
    with pytest.raises(InputError, match="in '1,250' the comma may mark decimals or thousands"):
        read(data, weights={"column": "w"})
    assert read(data, decimal=",", weights={"column": "w"}).sample.design.weights[0] == 1.25
    assert read(data, decimal=".", weights={"column": "w"}).sample.design.weights[0] == 1250


def test_a_missing_code_is_no_weight(frame, read):
    frame.loc[3, "age"] = 999999
    with pytest.raises(InputError, match="row 5, column 'age': 999999 cannot be a weight"):
        read(frame, weights={"column": "age"})
