"""A study's report: its summary laid out as the tables and charts that the templates ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from difpipe.report.page import render_page
from difpipe.simulate.studies.config import Study
from difpipe.simulate.studies.papers import FAR_OFF, agreement, far_off
from difpipe.simulate.studies.summary import label_columns

TEMPLATES = Path(__file__).with_name("templates")


def study_page(study: Study, summary: pd.DataFrame) -> str:
    settings = study.model_dump(mode="json", exclude={"output", "work", "chunk"})
    view = View(summary, label_columns(study), next(reversed(study.grid), None))
    return render_page(
        TEMPLATES / f"{study.study}.html",
        study=study,
        view=view,
        far_off_limit=FAR_OFF,
        settings=yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True),
    )


@dataclass(frozen=True)
class View:
    """Some rows of the summary. `across` is the grid's last setting, which charts and tables run along."""

    rows: pd.DataFrame
    labels: list[str]
    across: str | None

    def __bool__(self) -> bool:
        return not self.rows.empty

    def only(self, **wanted: list[str]) -> View:
        keep = self.rows[list(wanted)].isin(wanted).all(axis=1)
        return View(self.rows[keep], self.labels, self.across)

    def above(self, limit: float) -> View:
        """The rows that are more than two Monte Carlo errors above `limit`."""
        keep = self.rows["value"] - 2 * self.rows["mc_error"] > limit
        return View(self.rows[keep], self.labels, self.across)

    @property
    def has_published(self) -> bool:
        return "published" in self.rows and bool(self.rows["published"].notna().any())

    @property
    def other_labels(self) -> list[str]:
        return [name for name in self.labels if name != self.across]

    def records(self) -> list[dict[str, Any]]:
        return _records(self.rows)

    def agreement(self, by: list[str]) -> list[dict[str, Any]]:
        return _records(agreement(self.rows, by))

    def far_off(self) -> list[dict[str, Any]]:
        return _records(far_off(self.rows))

    def wide(self, down: list[str], across: str) -> dict[str, Any]:
        """A row for each combination of `down`, with a cell (or None) for each value of `across`."""
        columns = list(self.rows[across].unique())
        lines: dict[tuple, dict] = {}
        for row in self.records():
            lines.setdefault(tuple(row[name] for name in down), {})[row[across]] = row
        rows = [(labels, [cells.get(column) for column in columns]) for labels, cells in lines.items()]
        return {"down": down, "across": across, "columns": columns, "rows": rows}

    def charts(self, measure: str, share: bool = False) -> list[tuple[str, list[dict[str, Any]]]]:
        """Rows of panels, a panel for each subset of items, with a line for each method along `across`."""
        if self.across is None or not self:
            return []
        ticks = list(self.rows[self.across].unique())
        top = 1.0 if share else float((self.rows["value"].max() * 10 + 1) // 1 / 10)
        axes = {
            "x": {
                "label": self.across.replace("_", " "),
                "domain": [-0.3, len(ticks) - 0.7],
                "ticks": list(range(len(ticks))),
                "tickLabels": [str(tick) for tick in ticks],
            },
            "y": {"label": measure, "domain": [0, top]},
        }
        styles = list(self.rows["method"].unique())
        panels: dict[str, dict[str, dict[str, list]]] = {}
        for row in self.records():
            title = ", ".join(f"{name.replace('_', ' ')} {row[name]}" for name in self.other_labels)
            points = panels.setdefault(title, {}).setdefault(row["subset"], {}).setdefault(row["method"], [])
            points.append(row | {"x": ticks.index(row[self.across])})
        if self.other_labels and self.rows["subset"].nunique() == 1:
            alone = [(title, methods) for title, subsets in panels.items() for methods in subsets.values()]
            return [("", [_panel(title, methods, styles) | axes for title, methods in alone])]
        return [
            (title, [_panel(subset, methods, styles) | axes for subset, methods in subsets.items()])
            for title, subsets in panels.items()
        ]


def _panel(title: str, methods: dict[str, list], styles: list[str]) -> dict[str, Any]:
    series = []
    for method, points in methods.items():
        common = {"x": [point["x"] for point in points], "style": styles.index(method)}
        series.append(common | {"name": method} | with_error_bars(points))
        published = [point.get("published") for point in points]
        if any(value is not None for value in published):
            series.append(common | {"y": published, "line": "dashed", "hollow": True})
    return {"title": title, "width": 360, "height": 240, "series": series}


def with_error_bars(points: list[dict[str, Any]], errors: int = 2) -> dict[str, list[float]]:
    """A series's heights, with bars of so many Monte Carlo errors."""
    return {
        name: [round(point["value"] + reach * (point["mc_error"] or 0), 4) for point in points]
        for name, reach in (("y", 0), ("low", -errors), ("high", errors))
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
