"""Run a cycle, and say what came of it."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from difpipe.cli.options import shown
from difpipe.config.load import load_config, read_config
from difpipe.core.errors import InputError
from difpipe.report.run import REPORT
from difpipe.workflow.faults import DISK_FULL
from difpipe.workflow.files import read_json
from difpipe.workflow.jobs import receipt_file
from difpipe.workflow.launcher.client import KILLED
from difpipe.workflow.launcher.launch import PLAN_KEY, ask_snakemake, log_tail, run_snakemake
from difpipe.workflow.launcher.server import Server
from difpipe.workflow.paths import ERRORS, LOG, MESSAGES, TO_DO, test_folders
from difpipe.workflow.plan import Plan
from difpipe.workflow.publishing.manifest import read_manifest
from difpipe.workflow.publishing.publish import reasons_to_run
from difpipe.workflow.run import begin, config_for_run, preview
from difpipe.workflow.software import snakefile
from difpipe.workflow.wording import bullets, describe_reasons
lazy from difpipe.inputs.problems import once_per_kind

FORCING = ("-F", "-R", "-f", "--force")
LOW_DISK_BYTES, MOST_ERRORS = 1 << 20, 4
JOBS_PER_TEST = 22  # About, beside one for each file.
say = partial(print, flush=True)


def run_cycle(path: Path, options: list[str], server: Server) -> None:
    config = config_for_run(read_config(path))
    with begin(config, say) as (plan, lock):
        targets = _with_targets(options, plan) != options
        forced = any(option.startswith(FORCING) for option in options)
        say("Redoing the jobs asked for." if forced else "\n".join(describe_reasons(plan.reasons)))
        if plan.reasons or forced or targets:
            server.join(lock)
            _execute(plan, _with_targets(options, plan), lock)
        if not reasons_to_run(plan.output, plan.basis):
            _summarise(plan)
        elif not targets:
            raise InputError(
                "Snakemake stopped before the results were complete, as its options asked. "
                f"See {plan.work / LOG}."
            )


def ask(path: Path, options: list[str]) -> None:
    """A dry run, or another of Snakemake's questions."""
    plan = preview(load_config(path))
    in_words = set(options) <= {"-n", "--dry-run", "--dryrun"}
    with TemporaryDirectory(prefix="difpipe-") as name:
        folder = Path(name)
        plan.save(folder)
        directory = plan.work if plan.work.is_dir() and not in_words else folder / plan.work.name
        handed = ["--config", f"{PLAN_KEY}={folder}"]
        if not in_words:
            options = [*_with_targets(options, plan), *handed]
            raise typer.Exit(ask_snakemake(snakefile(), directory, options))
        say("\n".join(describe_reasons(plan.reasons)))
        steps = partial(_say_steps, folder)
        if plan.reasons and run_snakemake(snakefile(), directory, ["--list", *handed], folder / LOG, steps):
            raise InputError(f"Snakemake failed. {log_tail(folder / LOG)}")


def _with_targets(options: list[str], plan: Plan) -> list[str]:
    """An intermediate is named from the user's folder, and Snakemake runs within the work folder."""
    paths = {option: Path(option).resolve() for option in options if option.endswith(".parquet")}
    within = {name: path for name, path in paths.items() if path.is_relative_to(plan.work)}
    named = [f"../{within[o].relative_to(plan.work.parent)}" if o in within else o for o in options]
    return named + ["--target-files-omit-workdir-adjustment"] * bool(within)


def _say_steps(folder: Path) -> list[Path] | None:
    """Once the Snakefile has said what is to be done, pass that on, and give the jobs' receipts."""
    if (to_do := read_json(folder / TO_DO)) is None:
        return None
    if to_do["steps"]:
        say("\n".join(to_do["steps"]))
    return [receipt_file(folder, name) for name in to_do["jobs"]]


def _execute(plan: Plan, options: list[str], lock: int) -> None:
    plan.save(plan.work)
    (plan.work / TO_DO).unlink(missing_ok=True)
    options = [*options, "--config", f"{PLAN_KEY}=."]
    log = plan.work / LOG
    jobs = sum(JOBS_PER_TEST + len(files["responses"]) for files in plan.files.values())
    if run_snakemake(snakefile(), plan.work, options, log, partial(_say_steps, plan.work), [lock], jobs):
        raise InputError(_failure(plan, log))


def _failure(plan: Plan, log: Path) -> str:
    """The messages that jobs left, or else the end of Snakemake's log."""
    errors = sorted((plan.work / ERRORS).glob("[!.]*"))
    if errors:
        return "\n".join(once_per_kind([path.read_text(encoding="utf-8") for path in errors])[:MOST_ERRORS])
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
    folders = test_folders(plan.files)
    private = [message for test in folders for message in read_json(plan.work / test / MESSAGES) or []]
    if private:
        lines += ["Not in the report, because they name students:", *bullets(private)]
    print(*lines, f"Report: {shown(plan.output / REPORT)}", sep="\n")
