"""Run a cycle, and say what came of it."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import typer

from difpipe.cli.options import shown
from difpipe.config.load import load_config, read_config
from difpipe.core.errors import InputError
from difpipe.report.run import REPORT
from difpipe.workflow import workspace
from difpipe.workflow.client import KILLED
from difpipe.workflow.faults import DISK_FULL
from difpipe.workflow.files import read_json
from difpipe.workflow.jobs import MESSAGES, Plan
from difpipe.workflow.launch import forget_earlier_runs, log_tail, run_snakemake, snakemake_command
from difpipe.workflow.manifest import read_manifest
from difpipe.workflow.publish import reasons_to_run
from difpipe.workflow.run import Run, begin, config_for_run, preview
from difpipe.workflow.server import SERVER_KEY, WORK_KEY, Server
from difpipe.workflow.software import snakefile
from difpipe.workflow.wording import bullets, describe_run

FORCING = ("-F", "-R", "-f", "--force")
LOW_DISK_BYTES = 1 << 20


def run_cycle(path: Path, options: list[str], server: Server) -> None:
    config = config_for_run(read_config(path))
    say = partial(print, flush=True)
    with begin(config, partial(say, f"Waiting for another run in {config.work} to end.")) as begun:
        forced = any(option.startswith(FORCING) for option in options)
        say("Redoing the jobs asked for." if forced else describe_run(begun.plan, begun.reasons))
        if begun.reasons or forced:
            _execute(begun, options, server)
        _summarise(begun.plan)


def ask(path: Path, options: list[str]) -> None:
    """A dry run, or another of Snakemake's questions."""
    config = load_config(path)
    if set(options) <= {"-n", "--dry-run", "--dryrun"}:
        print(describe_run(*preview(config)))
        return
    command = snakemake_command(snakefile(), Path.cwd(), ["-n", *options, "--configfile", str(config.path)])
    raise typer.Exit(subprocess.call(command))


def _execute(begun: Run, options: list[str], server: Server) -> None:
    plan, log = begun.plan, begun.plan.work / workspace.LOG
    plan.save()
    forget_earlier_runs(plan.work)
    address = server.join(plan.work, begun.lock)
    handed = [f"{WORK_KEY}=.", *([f"{SERVER_KEY}={address}"] if address else [])]
    pending = [plan.index(name) for name in plan.pending()]
    # Snakemake's records of finished jobs decide nothing here, and writing them makes it load pandas.
    options = [*options, "--drop-metadata", "--config", *handed]
    if run_snakemake(snakefile(), plan.work, options, log, pending, [begun.lock]):
        raise InputError(_failure(plan, log))
    if reasons_to_run(plan.output, plan.basis):
        raise InputError(
            f"Snakemake stopped before the results were complete, as its options asked. See {log}."
        )


def _failure(plan: Plan, log: Path) -> str:
    """The first message that a job left, or else the end of Snakemake's log."""
    errors = sorted((plan.work / workspace.ERRORS).glob("[!.]*"))
    if errors:
        return errors[0].read_text(encoding="utf-8")
    if shutil.disk_usage(plan.work).free < LOW_DISK_BYTES:
        return DISK_FULL
    if KILLED in log.read_text(errors="replace"):
        return KILLED
    return f"Snakemake failed. {log_tail(log)}"


def _summarise(plan: Plan) -> None:
    manifest = read_manifest(plan.output)
    assert manifest is not None
    summary = manifest.summary
    lines = ["", summary["headline"]]
    if summary["n_changed"] is not None:
        lines.append(f"Flags changed since the previous complete run: {summary['n_changed']}.")
    if summary["warnings"]:
        lines += ["Warnings:", *bullets(summary["warnings"])]
    private = [message for name in plan.jobs for message in read_json(plan.work / name / MESSAGES) or []]
    if private:
        lines += ["Not in the report, because they name students:", *bullets(private)]
    print(*lines, f"Report: {shown(plan.output / REPORT)}", sep="\n")
