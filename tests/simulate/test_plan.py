import json
import re

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from typer.testing import CliRunner

from difpipe import InputError
from difpipe.cli.main import app
from difpipe.models.estimation.calibration import calibrate
from difpipe.simulate.generate import Scenario, generate
from difpipe.simulate.studies.fitted import bank_from, read_bank
from difpipe.simulate.studies.plan import PlanSettings, plan, smallest_size


def test_power_matches_the_normal_approximation_for_known_items(tmp_path):
    """Flat items of difficulty 0 make MH the 2 × 2 table's log odds ratio, whose variance is known."""
    (tmp_path / "items.csv").write_text("b,a\n" + "0,0.01\n" * 20)
    settings = PlanSettings(focal_share=0.5, sizes=(600,), replications=200)
    row = plan(settings, read_bank(tmp_path / "items.csv")).table.query(
        "subset == 'B' and measure == 'flagged'"
    )
    chance = 1 / (1 + np.exp(1.25 / 2.35))
    se = 2.35 * np.sqrt(4 / 600 + 1 / (600 * chance * (1 - chance)))
    assert row["value"].item() == pytest.approx(ndtr(0.25 / se), abs=3 * row["mc_error"].item())


def test_the_smallest_size_is_exact_for_a_z_test():
    sizes = np.array([50, 100, 400, 900])
    chances = ndtr(0.2 * np.sqrt(sizes) - 1.96)
    assert smallest_size(sizes, chances, 0.8) == 5 * np.ceil(((1.96 + ndtri(0.8)) / 0.2) ** 2 / 5)
    assert smallest_size(sizes[:2], chances[:2], 0.8) is None
    assert smallest_size(sizes[2:], chances[2:], 0.8) == 400


def test_fitted_items_give_back_the_bank_that_made_the_data():
    sample = generate(Scenario(20_000, 10, slope=1.3, slope_sd=0.2, polytomous=0.3), 1)
    fitted, true = bank_from(calibrate(sample.responses), np.arange(10)), sample.truth.bank
    for name in ("slope", "difficulty", "offsets", "max_score"):
        assert getattr(fitted, name) == pytest.approx(getattr(true, name), abs=0.12)


def test_an_item_file_may_be_saved_by_a_european_spreadsheet(tmp_path):
    (tmp_path / "items.csv").write_text("Item;Slope;Difficulty;c\nx;1,5;-0,125;\ny;1;2;0,2\n", "utf-8-sig")
    bank = read_bank(tmp_path / "items.csv")
    assert np.array([bank.slope, bank.difficulty, bank.guessing]).tolist() == [
        [1.5, 1],
        [-0.125, 2],
        [0, 0.2],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,a\nx,1\n", "named difficulty or b"),
        ("item,b\nx,1\nTotal,1\n", "is not an item"),
        ("item,b\nx,0\ny,512\n", "row 3.*'512'"),
    ],
)
def test_a_bad_item_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "items.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_bank(tmp_path / "items.csv")


def test_the_command_gives_a_table_a_plot_and_the_size_needed(tmp_path):
    options = [
        "plan",
        "--size",
        "25",
        "--size",
        "300",
        "--replications",
        "10",
        "--power",
        "0.95",
        "-o",
        str(tmp_path),
    ]
    for _ in range(2):
        printed = CliRunner().invoke(app, options, catch_exceptions=False).output
    assert "300 focal examinees, the most tried, are not enough" in printed
    assert "class C item (delta 1.75) 95% of the time takes" in printed
    page = (tmp_path / "plan.html").read_text("utf-8")
    series = json.loads(re.search("data-chart='(.*?)'", page)[1])["series"]
    bars = [
        100 * (one["high"][size] - one["y"][size]) for size in range(len(series[0]["y"])) for one in series
    ]
    assert bars == pytest.approx([float(error) for error in re.findall(r"± ([\d.]+)</span>", page)], abs=0.06)
    (tmp_path / "plan.html").write_text("mine")
    with pytest.raises(InputError, match="is not difpipe's plan"):
        CliRunner().invoke(app, options, catch_exceptions=False)


@pytest.mark.parametrize(
    ("settings", "message"), [({"power": 80}, "such as 0.8"), ({"focal_share": 1e-5}, "too much to simulate")]
)
def test_an_impossible_plan_is_refused_at_once(settings, message):
    with pytest.raises(InputError, match=message):
        PlanSettings(**settings)
