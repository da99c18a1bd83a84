"""After any sequence of changes, the tables are those of a clean run."""

import os
import random
import shutil

import pytest


class Changes:
    """What happens to a cycle between runs. Each booklet file's name ends in its number."""

    def __init__(self, cycle, rng):
        self.cycle, self.rng = cycle, rng

    def _booklets(self):
        return sorted((self.cycle.folder / "data").glob("booklet_*.csv"))

    def _seed(self):
        # So few that earlier content comes back.
        return self.rng.randrange(3)

    def add(self):
        taken = {int(path.stem[-1]) for path in self._booklets()}
        number = min(set(range(1, 10)) - taken, default=None)
        if number:
            self.cycle.write_booklet(number, seed=10 * number + self._seed())

    def remove(self):
        if len(self._booklets()) == 1:
            self.add()
        self.rng.choice(self._booklets()).unlink()

    def rename(self):
        path = self.rng.choice(self._booklets())
        path.rename(path.with_stem(f"booklet_{self.rng.choice('abc')}{path.stem[-1]}"))

    def replace_with_an_older_time_stamp(self):
        path = self.rng.choice(self._booklets())
        number = int(path.stem[-1])
        self.cycle.write_booklet(number, seed=10 * number + self._seed(), name=path.name)
        os.utime(path, (1e9, 1e9))

    def change_the_key(self):
        self.cycle.write_key(also_right=self.rng.choice(["M01", "M05", "M09"]))
        os.utime(self.cycle.folder / "data/items.csv", (1e9, 1e9))

    def change_the_background(self):
        self.cycle.write_background(seed=1 + self._seed())

    def change_a_setting(self):
        choose = self.rng.choice
        options = [
            {"mh": {"matching": choose(["deciles", "quartiles"])}},
            {"mimic": {"anchors": choose([2, 3])}},
            {"mimic": {"spread": choose(["equal", "free"]), "ranking": "mean_absolute"}},
            {"groups": {"books": {"focal": {"at_most": choose([1, 3])}}}},
        ]
        self.cycle.change(**choose(options))

    def change_the_code(self):
        with (self.cycle.code / "src/difpipe/core/classes.py").open("a") as module:
            module.write(f"DELTA_PER_LOGIT = {self.rng.uniform(2, 3)}\n")

    def dry_run(self):
        self.cycle.run("--dry-run", launcher=self.rng.choice(["difpipe", "snakemake"]))

    def delete_snakemakes_records(self):
        for folder in (self.cycle.folder, self.cycle.work):
            shutil.rmtree(folder / ".snakemake", ignore_errors=True)

    def move_the_folder(self):
        self.cycle.folder = self.cycle.folder.rename(f"{self.cycle.folder}+")


ALL = [name for name in vars(Changes) if not name.startswith("_")]
NEED_A_PROCESS = ("change_the_code", "dry_run")


def follow(cycle, tmp_path, seed, names, at_once, run):
    """Make each change, in a seeded order, and compare with a clean run after every `at_once` of them."""
    rng = random.Random(seed)
    changes, order = Changes(cycle, rng), rng.sample(names, len(names))
    run(cycle, 0)
    seen = [cycle.tables()]
    for step, start in enumerate(range(0, len(order), at_once), 1):
        for name in order[start : start + at_once]:
            getattr(changes, name)()
        run(cycle, step)
        clean = cycle.copy(tmp_path / f"clean-{step}")
        run(clean, 0)
        assert cycle.tables() == clean.tables(), order[: start + at_once]
        seen.append(cycle.tables())
    assert any(tables != seen[0] for tables in seen)


def test_the_plan_is_never_stale(cycle, tmp_path):
    names = [name for name in ALL if name not in NEED_A_PROCESS]
    follow(cycle, tmp_path, 0, names, 1, lambda cycle, step: cycle.run_here())


@pytest.mark.parametrize(
    "seed, at_once",
    [(0, 6), *(pytest.param(seed, seed, marks=pytest.mark.faults) for seed in (1, 2, 3))],
)
@pytest.mark.long
def test_neither_difpipe_nor_snakemake_is_ever_stale(cycle, own_code, tmp_path, seed, at_once):
    cycle.code = own_code

    def run(cycle, step):
        cycle.run(launcher="snakemake" if step and (step + seed // 2) % 2 else "difpipe")

    follow(cycle, tmp_path, seed, ALL, at_once, run)
