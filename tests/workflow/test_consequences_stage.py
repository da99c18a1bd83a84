import pandas as pd
import pytest
from typer.testing import CliRunner

from difpipe.cli.main import app
from difpipe.core.errors import InputError


def test_cuts_bundles_and_decisions_reach_the_published_tables(mh_cycle):
    cycle, key = mh_cycle, mh_cycle.folder / "data/items.csv"
    pd.read_csv(key).assign(passage=lambda items: "p" + (items.index // 4).astype(str)).to_csv(
        key, index=False
    )
    cycle.change(cuts={"pass": 6}, bundles="passage")
    cycle.run_here()
    table = pd.read_csv(cycle.results / "consequences.csv")
    assert list(table["without"] + " " + table["variable"]) == ["listed gender", "listed books"]
    assert set(pd.read_csv(cycle.results / "bundles.csv")["label"]) == {"passage"}

    decision = {"cycle": "spring", "test": "main", "item": "M03", "variable": "gender", "reference": "M"}
    pd.DataFrame([decision | {"focal": "F", "decision": "Drop"}]).to_excel(cycle.folder / "board.xlsx")
    cycle.change(decisions="board.xlsx")
    assert {job.rule for job in cycle.run_here()} == {
        "consequences",
        "gather",
        "report",
        "workbook",
        "publish",
    }
    dropped = pd.read_csv(cycle.results / "gaps.csv").query("without == 'dropped'").iloc[0]
    assert (dropped["variable"], dropped["n_items"]) == ("gender", 1)
    assert dropped["gap_change"] > 3 * dropped["gap_change_se"]


@pytest.mark.parametrize("setting", [{"cuts": {"pass": 350}}, {"bundles": ["strand"]}])
def test_check_stops_at_a_cut_or_a_label_that_does_not_exist(mh_cycle, setting):
    mh_cycle.change(**setting)
    with pytest.raises(InputError, match=next(iter(setting))):
        CliRunner().invoke(app, ["check", str(mh_cycle.config)], catch_exceptions=False)
