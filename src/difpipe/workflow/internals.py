"""All that difpipe asks of Snakemake beyond its documented features. test_rules.py guards it."""

from pathlib import Path
from typing import Any

from difpipe.workflow.keys import Rule


def is_cluster_job(workflow: Any) -> bool:
    """Each job on a cluster reads the Snakefile again, and must not begin a run of its own."""
    return not workflow.is_main_process


def is_dry_run(workflow: Any) -> bool:
    return workflow.output_settings.dryrun


def is_module(workflow: Any) -> bool:
    return not workflow.modifier.is_main_snakefile()


def runs_locally(workflow: Any) -> bool:
    return bool(workflow.is_main_process and workflow.executor_plugin and workflow.local_exec)


def uses_environments(workflow: Any) -> bool:
    """Whether `--sdm` was given."""
    return bool(workflow.deployment_settings.deployment_method)


def config_sources(workflow: Any) -> tuple[list[Path], dict[str, Any]]:
    """The files of `--configfile`, and the settings of `--config`."""
    return [Path(file) for file in workflow.overwrite_configfiles], workflow.config_settings.config


def read_rule(rules: Any, name: str) -> Rule:
    """`rules.<name>.input` is documented, but it rebuilds what an input function returns."""
    proxy = getattr(rules, name)
    inputs = {
        role: list(given) if isinstance(given, list) else [given]
        for role, given in proxy.rule.input.items()
        if role != "job"
    }
    return Rule(name, inputs, list(proxy.output), proxy.benchmark, dict(proxy.params.items()))
