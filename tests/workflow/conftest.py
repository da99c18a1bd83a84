"""A small cycle on disk, and three ways to run it."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

from difpipe.config.load import load_config
from difpipe.core.errors import InputError
from difpipe.workflow.jobs import job_file
from difpipe.workflow.launcher.launch import PLAN_KEY
from difpipe.workflow.run import begin, preview
from difpipe.workflow.software import CodeHashes
from difpipe.workflow.task import execute

CHECKOUT = Path(__file__).parents[2]
ITEMS = [f"M{number:02}" for number in range(12)]
PEOPLE = 300
SOURCE = CodeHashes()  # Within this process, an edit of the checkout changes nothing.


def read_rules(plan, dry):
    """Have Snakemake read the Snakefile in this process, and give the jobs that its rules make."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        plan.save(Path(folder))
        with SnakemakeApi(OutputSettings(dryrun=dry)) as api:
            handed = ConfigSettings(config={PLAN_KEY: folder})
            workflow = api.workflow(ResourceSettings(cores=1), handed, snakefile=CHECKOUT / "Snakefile")
            return workflow._workflow.globals["cycle"].graph


class Cycle:
    """Booklets of multiple-choice answers with a key, a background file and a config."""

    def __init__(self, folder, code):
        self.folder, self.code = folder, code
        (folder / "data").mkdir(parents=True)
        self.settings = {
            "cycle": "spring",
            "responses": {
                "files": ["data/booklet_*.csv"],
                "id": "id",
                "items": ["M*"],
                "item_table": "data/items.csv",
            },
            "background": {"file": "data/students.csv"},
            "groups": {"gender": {"reference": ["M"], "focal": ["F"]}, "books": {"focal": {"at_most": 2}}},
            "mh": {"diagnostics": False},
            "mimic": {"methods": ["dftd"], "slopes": False},
        }
        self.save()
        self.write_key()
        self.write_background(seed=0)
        for number in (1, 2):
            self.write_booklet(number, seed=number)

    config = property(lambda self: self.folder / "config.yaml")
    results = property(lambda self: self.folder / "results")
    work = property(lambda self: self.folder / "work")

    def save(self):
        self.config.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def change(self, **sections):
        for name, value in sections.items():
            self.settings[name] = self.settings.get(name, {}) | value if isinstance(value, dict) else value
        self.save()

    def write_key(self, also_right=None):
        keys = ["A|B" if item == also_right else "A" for item in ITEMS]
        pd.DataFrame({"item": ITEMS, "key": keys}).to_csv(self.folder / "data/items.csv", index=False)

    def write_background(self, seed):
        rng, people = np.random.default_rng(seed), 10 * PEOPLE
        gender = np.where((np.arange(people) % 2 == 0) ^ (rng.random(people) < 0.05), "F", "M")
        table = pd.DataFrame({"id": range(people), "gender": gender, "books": rng.integers(1, 6, people)})
        table.to_csv(self.folder / "data/students.csv", index=False)

    def write_booklet(self, number, seed, name=None):
        """Item M03 is much harder for even ids, who are mostly girls. The file's size is always the same."""
        rng, ids = np.random.default_rng(seed), np.arange(PEOPLE) + number * PEOPLE
        logits = 1.3 * rng.normal(size=(PEOPLE, 1)) - np.linspace(-1, 1, len(ITEMS))
        logits[:, 3] -= 1.5 * (ids % 2 == 0)
        right = rng.logistic(size=logits.shape) < logits
        table = pd.DataFrame(np.where(right, "A", rng.choice(list("BCD"), logits.shape)), ids, ITEMS)
        path = self.folder / "data" / (name or f"booklet_{number}.csv")
        table.to_csv(path, index_label="id")
        return path

    def copy(self, folder):
        """The same inputs and config, never run."""
        twin = Cycle(folder, self.code)
        shutil.rmtree(twin.folder / "data")
        shutil.copytree(self.folder / "data", twin.folder / "data")
        twin.settings = self.settings
        twin.save()
        return twin

    def tables(self):
        return {path.name: path.read_bytes() for path in sorted(self.results.glob("*.csv"))}

    def to_do(self):
        plan = preview(load_config(self.config))
        return list(read_rules(plan, dry=True).pending.values()) if plan.reasons else []

    @contextmanager
    def begun(self):
        """The jobs that are to run."""
        with begin(load_config(self.config), print) as (plan, _):
            plan.save(plan.work)
            yield list(read_rules(plan, dry=False).pending.values()) if plan.reasons else []

    def execute(self, job, source=SOURCE.whole):
        log = self.work / "logs.here" / "job.log"
        return execute(job.script, job_file(self.work, job.name), log, 1, lambda: source)

    def run_here(self):
        """Run the pending jobs in this process, without Snakemake's scheduler, and return them."""
        with self.begun() as jobs:
            for job in jobs:
                if message := self.execute(job):
                    raise InputError(message)
        return jobs

    def start(self, *arguments, **options):
        environment = os.environ | {"PYTHONPATH": str(self.code / "src")}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, **{"cwd": self.folder, "env": environment} | streams | options)

    def call(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate(timeout=1800)
        assert process.returncode == status, out + err
        return out + err

    def difpipe(self, *arguments, **options):
        return self.call("-m", "difpipe", *arguments, **options)

    def command(self, launcher):
        if launcher == "difpipe":
            return ["-m", "difpipe", "run", self.config]
        location = ["--snakefile", self.code / "Snakefile", "--configfile", self.config]
        return ["-m", "snakemake", *location, "--cores", "2", "--scheduler", "greedy"]

    def run(self, *arguments, launcher="difpipe", **options):
        return self.call(*self.command(launcher), *arguments, **options)


def copy_checkout(folder):
    """Tests run a copy of the code, which they may edit, and which an edit of the checkout leaves alone."""
    for name in ("src", "rules", "scripts", "envs", "profiles", "config/profiles"):
        shutil.copytree(CHECKOUT / name, folder / name)
    shutil.copy2(CHECKOUT / "Snakefile", folder)
    return folder


@pytest.fixture(scope="session")
def code(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("code"))


@pytest.fixture
def own_code(tmp_path):
    return copy_checkout(tmp_path / "code")


@pytest.fixture
def cycle(tmp_path, code, monkeypatch):
    monkeypatch.setattr("difpipe.workflow.basis.source_hash", lambda: SOURCE.whole)
    monkeypatch.setattr("difpipe.workflow.keys.CodeHashes", lambda: SOURCE)
    return Cycle(tmp_path / "cycle", code)


@pytest.fixture
def mh_cycle(cycle):
    """A quicker cycle, for what does not depend on the stages."""
    cycle.change(mimic={"methods": []})
    return cycle
