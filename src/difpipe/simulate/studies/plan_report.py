"""A plan in words, as a table for the terminal, and as files."""

from pathlib import Path
from typing import Any

from difpipe.core.errors import InputError
from difpipe.report.page import render_page
from difpipe.report.tables import write_table
from difpipe.simulate.studies.plan import SizePlan
from difpipe.simulate.studies.report import TEMPLATES, with_error_bars

OUTPUTS = ("plan.html", "plan.csv", "plan.parquet")
TITLE = "How large a focal group this test needs"
PERCENTS = range(0, 101, 20)
COLUMNS = {
    ("B", "flagged"): "B item flagged",
    ("C", "flagged"): "C item flagged",
    ("C", "class_c"): "C item in class C",
    ("fair", "flagged"): "False flag",
}


def conclusions(plan: SizePlan) -> list[str]:
    settings, lines = plan.settings, []
    for (level, needed), delta in zip(plan.needed.items(), (settings.delta_b, settings.delta_c), strict=True):
        goal = f"To flag a class {level} item (delta {delta:g}) {settings.power:.0%} of the time"
        if needed.size is None:
            lines.append(f"{goal}, {max(settings.sizes):,} focal examinees, the most tried, are not enough.")
        elif needed.size == min(settings.sizes):
            lines.append(f"{goal}, {needed.size:,} focal examinees, the fewest tried, are enough.")
        else:
            people = round(needed.size / settings.focal_share)
            high = f"{needed.high:,}" if needed.high else f"over {max(settings.sizes):,}"
            lines.append(
                f"{goal} takes {needed.size:,} focal examinees, of {people:,} "
                f"in all (Monte Carlo range {needed.low:,} to {high})."
            )
    return lines


def describe_items(plan: SizePlan) -> str:
    """The means show at a glance whether the user's parameters were read as meant."""
    if (bank := plan.bank) is None:
        return f"{plan.settings.items} Rasch items of standard normal difficulty"
    return (
        f"{len(bank.slope)} items of mean difficulty {bank.difficulty.mean():.2f}, "
        f"slope {bank.slope.mean():.2f} and guessing {bank.guessing.mean():.2f}"
    )


def plan_text(plan: SizePlan) -> str:
    wide = plan.table.pivot(index=["n_focal", "people"], columns=["subset", "measure"], values="value")
    table = wide[list(COLUMNS)].set_axis(list(COLUMNS.values()), axis=1).map("{:.1%}".format)
    table = table.rename_axis(["Focal", "People"]).reset_index()
    return "\n".join(
        [f"The test has {describe_items(plan)}.", "", table.to_string(index=False), "", *conclusions(plan)]
    )


def check_folder(folder: Path) -> None:
    """An earlier plan may be replaced, but not other files of the same names."""
    page = folder / OUTPUTS[0]
    if not (page.is_file() and TITLE.encode() in page.read_bytes()):
        for path in (folder / name for name in OUTPUTS):
            if path.exists():
                raise InputError(
                    f"{path} exists and is not difpipe's plan. Name another folder with --output."
                )


def write_plan(plan: SizePlan, folder: Path) -> Path:
    """Returns the page, which holds the table and the plot."""
    check_folder(folder)
    groups = plan.table.groupby(["subset", "measure"])
    columns = {name: groups.get_group(key).to_dict("records") for key, name in COLUMNS.items()}
    sizes = sorted(set(plan.settings.sizes))
    # Power rises with the root of the size, so that axis spreads the points evenly.
    roots = [size**0.5 for size in sizes]
    chart: dict[str, Any] = {
        "width": 760,
        "height": 360,
        "x": {
            "label": "Focal examinees",
            "domain": [0.9 * roots[0], 1.02 * roots[-1]],
            "ticks": roots,
            "tickLabels": list(map(str, sizes)),
        },
        "y": {
            "label": "Chance in percent",
            "domain": [0, 1],
            "ticks": [percent / 100 for percent in PERCENTS],
            "tickLabels": list(map(str, PERCENTS)),
        },
        "series": [{"name": name, "x": roots} | with_error_bars(rows, 1) for name, rows in columns.items()],
        "rules": [{"y": plan.settings.power}],
    }
    page = render_page(
        TEMPLATES / "plan.html",
        title=TITLE,
        settings=plan.settings,
        items=describe_items(plan),
        conclusions=conclusions(plan),
        columns=columns,
        chart=chart,
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUTS[0]).write_text(page, encoding="utf-8")
    write_table(plan.table, folder, "plan")
    return folder / OUTPUTS[0]
