"""Follow the rules back from their target, give each job its key, and clear what is out of date.

Snakemake's own triggers miss a back-dated replacement, a file removed and put back, a change in the imported
package and a deleted `.snakemake/`. So every output that does not follow from today's key is removed before
Snakemake looks, and Snakemake makes what is missing.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from pydantic_core import to_jsonable_python

from difpipe.core.errors import InputError
from difpipe.workflow.files import digest, read_json, write_json
from difpipe.workflow.jobs import Job, is_done, job_file, remove_results
from difpipe.workflow.paths import JOBS
from difpipe.workflow.plan import Plan
from difpipe.workflow.software import CODE_CHANGED, CodeHashes


class RawFiles(list):
    """The user's files as inputs of a rule. `content` gives a hash of what the job reads of each."""

    def __init__(self, paths: Iterable[str], content: Callable[[], dict[str, str]]) -> None:
        super().__init__(paths)
        self.content = content


@dataclass(frozen=True)
class Rule:
    """A rule's directives. Inputs are patterns or functions of the wildcards, and so may params be."""

    name: str
    input: Mapping[str, Sequence[str | Callable]]
    output: Sequence[str]
    benchmark: str
    params: Mapping[str, Any]


class Graph:
    """The jobs behind `target`, each after those that it needs. `prefix` starts every path in the rules."""

    def __init__(self, plan: Plan, rules: Iterable[Rule], target: str, prefix: str) -> None:
        self.plan, self._prefix, self._source = plan, prefix, CodeHashes()
        if self._source.whole != plan.basis.source:
            raise InputError(CODE_CHANGED)
        self._makers = [(self._matcher(pattern), rule) for rule in rules for pattern in rule.output]
        self._makers.sort(key=lambda maker: maker[0].groups)  # The pattern with the fewest wildcards wins.
        self.jobs: dict[str, Job] = {}
        self._benchmarks: dict[str, str] = {}
        self._maker_of(self._within(target))

    def _within(self, path: str) -> str:
        return path.removeprefix(f"{self._prefix}/").removeprefix("<work>/")

    def _matcher(self, pattern: str) -> re.Pattern:
        return re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(self._within(pattern))))

    def _maker_of(self, path: str) -> Job:
        rule, match = next((rule, m) for matcher, rule in self._makers if (m := matcher.fullmatch(path)))
        wildcards = match.groupdict()
        name = self._within(rule.output[0]).format(**wildcards)
        if name not in self.jobs:
            self.jobs[name] = self._job(rule, wildcards)
            self._benchmarks[name] = self._within(rule.benchmark).format(**wildcards)
        return self.jobs[name]

    def _job(self, rule: Rule, wildcards: dict[str, str]) -> Job:
        def value_of(directive: Any) -> Any:
            return directive(SimpleNamespace(**wildcards)) if callable(directive) else directive

        inputs: dict[str, list[str]] = {role: [] for role in rule.input}
        raw: dict[str, str] = {}
        for role, patterns in rule.input.items():
            for found in map(value_of, patterns):
                if isinstance(found, RawFiles):
                    raw |= found.content()
                else:
                    paths = [found] if isinstance(found, str) else found
                    inputs[role] += [self._within(path).format(**wildcards) for path in paths]
        makers = [self._maker_of(path) for paths in inputs.values() for path in paths]
        params = {name: to_jsonable_python(value_of(param)) for name, param in rule.params.items()}
        script = params.pop("script")
        return Job(
            rule.name,
            wildcards,
            inputs,
            [self._within(pattern).format(**wildcards) for pattern in rule.output],
            script,
            params,
            raw,
            {maker.name: maker.key for maker in makers},
            digest([self._source.reachable_from(script), self.plan.basis.versions]),
        )

    @cached_property
    def pending(self) -> dict[str, Job]:
        """The jobs that are not done, and all that follow from them."""
        found: dict[str, Job] = {}
        for name, job in self.jobs.items():
            if not found.keys().isdisjoint(job.needs) or not is_done(self.plan.work, job):
                found[name] = job
        return found

    def prepare(self) -> None:
        """Leave in the work folder only results that are current, and a file that describes each job."""
        work = self.plan.work
        for path in list((work / JOBS).rglob("*.json")):
            name = path.relative_to(work / JOBS).as_posix().removesuffix(".json")
            if name not in self.jobs:
                remove_results(work, name)
                path.unlink()
        for name, job in self.jobs.items():
            if read_json(job_file(work, name)) != job.description() or name in self.pending:
                write_json(job_file(work, name), job.description())
            if name in self.pending:
                remove_results(work, name)
            else:
                self._order_times(job)

    def _order_times(self, job: Job) -> None:
        """Copying a folder shuffles its time stamps, for which Snakemake would redo a job that is done."""
        work = self.plan.work
        inputs = [job_file(work, job.name), *(work / path for paths in job.input.values() for path in paths)]
        newest = max(path.stat().st_mtime_ns for path in inputs)
        for path in (work / name for name in [*job.output, self._benchmarks[job.name]]):
            if path.is_file() and path.stat().st_mtime_ns < newest:
                os.utime(path, ns=(newest, newest))
