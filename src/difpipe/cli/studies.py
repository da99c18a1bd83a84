"""The commands that simulate: a study, and a plan of sample sizes."""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from rich.console import Console
lazy from rich.progress import track

from difpipe.cli.options import refuse_own_options, shown
from difpipe.core.errors import InputError
from difpipe.report.run import REPORT
from difpipe.workflow import paths, workspace
from difpipe.workflow.launcher.launch import ask_snakemake, log_tail, only_asks, run_snakemake
from difpipe.workflow.locks import locked
from difpipe.workflow.software import workflow_root
lazy from difpipe.simulate.studies import fitted, plan_report
lazy from difpipe.simulate.studies import plan as planning
lazy from difpipe.simulate.studies.jobs import plan_study


def study(
    context: typer.Context,
    config: Annotated[
        Path,
        typer.Argument(
            metavar="CONFIG",
            help="A config file; or chen, zilberberg or conditions, to copy that config here and run it.",
        ),
    ],
) -> None:
    """Run a simulation study, redoing only the cells that have changed. Further options go to Snakemake."""
    options = context.args
    refuse_own_options(options, config)
    planned = plan_study(_study_file(config))
    planned.reasons_to_run()  # Refuses somebody else's folder before anything is written.
    snakefile = workflow_root() / "rules" / "study.smk"
    arguments = [*options, "--show-failed-logs", "--configfile", str(planned.config)]
    workspace.create_workspace(planned.work)
    waiting = partial(print, "Waiting for another run to end.", flush=True)
    with locked(planned.work / paths.LOCK, waiting, keep=True) as held:
        if only_asks(options):
            raise typer.Exit(ask_snakemake(snakefile, planned.work, arguments))
        if planned.reasons_to_run() or options:
            pending = [path for path in map(planned.chunk_file, planned.chunks) if not path.exists()]
            print(
                f"{len(planned.cells)} cells: {len(pending)} of {len(planned.chunks)} jobs to run.",
                flush=True,
            )
            log = planned.work / paths.LOG
            failed = run_snakemake(snakefile, planned.work, arguments, log, lambda: pending, [held])
            if failed or planned.reasons_to_run():
                raise InputError(f"The study did not finish. {log_tail(log)}")
    print(f"Report: {shown(planned.output / REPORT)}")


def _study_file(config: Path) -> Path:
    """A bundled study's name stands for a copy in the current folder, which the user may then edit."""
    bundled = {path.stem: path for path in (workflow_root() / "config" / "studies").glob("*.yaml")}
    if config.is_file():
        return config
    if str(config) not in bundled:
        raise InputError(
            f"There is no file {config}. Name a study's config, or one of {', '.join(sorted(bundled))}."
        )
    copy = config.with_suffix(".yaml")
    if not copy.exists():
        shutil.copyfile(bundled[str(config)], copy)
    print(f"The study's config is {copy}.")
    return copy


def plan(
    items: Annotated[int | None, typer.Option(help="The test's length.", show_default="40")] = None,
    item_file: Annotated[
        Path | None,
        typer.Option(help="Fitted items: a table with difficulty, and optionally slope and guessing."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A cycle's config, to fit the items from its responses.")
    ] = None,
    test: Annotated[str | None, typer.Option(help="Which test of that config, if it has several.")] = None,
    focal_share: Annotated[float, typer.Option(help="The focal group's share of all examinees.")] = 0.15,
    impact: Annotated[
        float, typer.Option(help="Its mean ability minus the reference group's, in SDs.")
    ] = 0.0,
    power: Annotated[float, typer.Option(help="The wanted chance of flagging a DIF item.")] = 0.8,
    delta_b: Annotated[float, typer.Option(help="The true delta of a class B item.")] = 1.25,
    delta_c: Annotated[float, typer.Option(help="The true delta of a class C item.")] = 1.75,
    method: Annotated[
        Literal["mh", "dftd"], typer.Option(help="Mantel-Haenszel, or the slower p-DFTD.")
    ] = "mh",
    size: Annotated[
        list[int] | None,
        typer.Option(help="A focal size to try; repeat for more.", show_default="25 to 2000"),
    ] = None,
    replications: Annotated[int, typer.Option(help="For each size.")] = 200,
    seed: int = 1,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the plot and table.")] = Path(
        "plan"
    ),
) -> None:
    """Give the chance of flagging DIF by sample size, and the focal group that a wanted power needs."""
    if sum(source is not None for source in (items, item_file, config)) > 1:
        raise InputError("--items, --item-file and --config each describe the test. Give only one.")
    if test and not config:
        raise InputError("--test names a test of a config. Give that with --config.")
    defaults = planning.PlanSettings()
    settings = planning.PlanSettings(
        items=defaults.items if items is None else items,
        focal_share=focal_share,
        impact=impact,
        power=power,
        delta_b=delta_b,
        delta_c=delta_c,
        method=method,
        sizes=tuple(size or defaults.sizes),
        replications=replications,
        seed=seed,
    )
    plan_report.check_folder(output)
    bank = fitted.read_bank(item_file) if item_file else fitted.fit_bank(config, test) if config else None
    console = Console(stderr=True)
    result = planning.plan(
        settings,
        bank,
        lambda work: track(
            work, "Simulating", console=console, transient=True, disable=not console.is_terminal
        ),
    )
    page = plan_report.write_plan(result, output)
    print(plan_report.plan_text(result), f"Plot: {page}", sep="\n")
