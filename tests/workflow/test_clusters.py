"""What shared file systems, locked-down accounts and Slurm's settings do to a run."""

import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import yaml

from difpipe.config.load import load_config
from difpipe.core.errors import InputError
from difpipe.workflow import locks
from difpipe.workflow.launcher.launch import ask_snakemake, run_snakemake
from difpipe.workflow.launcher.server import ONE_THREAD
from difpipe.workflow.launcher.slurm import LEAST_JOB_AGE, slurm_options
from difpipe.workflow.run import begin

CHECKOUT = Path(__file__).parents[2]
THREADS_AT_FORK = """
import os
from difpipe.workflow.launcher.server import _preload
_preload()
print(len(os.listdir("/proc/self/task")))
"""


def test_a_home_folder_that_cannot_be_written_puts_the_cache_under_work(tmp_path, monkeypatch):
    (tmp_path / "home").touch()  # Not even root can make a folder within a file.
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (tmp_path / "Snakefile").write_text('rule all:\n    input: "../Snakefile"\n')
    assert ask_snakemake(tmp_path / "Snakefile", tmp_path / "work", ["--quiet", "all"]) == 0
    assert (tmp_path / "work/.cache/snakemake").is_dir()


def test_an_install_path_with_a_space_is_refused_under_slurm(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/my tools/bin/python")
    with pytest.raises(InputError, match=r"my tools.*a space"):
        run_snakemake(tmp_path / "Snakefile", tmp_path, ["--profile", "slurm"], tmp_path / "log", list)


@pytest.mark.parametrize(
    "age, accounts, expected",
    [
        (300, "none", []),
        (0, "none", []),
        (30, "slurmdbd", ["--slurm-status-command", "sacct"]),
        (30, "none", None),
    ],
)
def test_a_slurm_that_soon_forgets_its_jobs_is_asked_by_sacct_or_refused(
    monkeypatch, age, accounts, expected
):
    shown = f"AccountingStorageType   = accounting_storage/{accounts}\nMinJobAge               = {age} sec\n"
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: subprocess.CompletedProcess(a, 0, shown))
    if expected is None:
        with pytest.raises(InputError, match="MinJobAge of 200"):
            slurm_options([])
    else:
        assert slurm_options([]) == expected


def test_the_least_job_age_agrees_with_the_plugins_source_and_the_manual():
    (plugin,) = (
        p for folder in sys.path for p in Path(folder).glob("snakemake_executor_plugin_slurm/__init__.py")
    )
    longest_wait = int(plugin.read_text().partition("max_sleep_time = ")[2].split()[0])
    profile = CHECKOUT / "config/profiles/slurm/config.yaml"
    first_wait = yaml.safe_load(profile.read_text())["slurm-init-seconds-before-status-checks"]
    assert max(longest_wait, 3 * first_wait) < LEAST_JOB_AGE
    for page in (profile, CHECKOUT / "docs/cluster.md"):
        assert f"must be {LEAST_JOB_AGE} or more" in page.read_text()


@pytest.fixture
def nodes(monkeypatch):
    """Each thread is a node, and `flock` holds on none but its own."""
    monkeypatch.setattr(locks.fcntl, "flock", lambda *arguments: None)
    monkeypatch.setattr(locks.socket, "gethostname", lambda: threading.current_thread().name)
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.01)


def test_a_lock_holds_across_nodes_where_flock_does_not(nodes, tmp_path):
    events, waiting = [], threading.Event()

    def second_run():
        with locks.locked(tmp_path / "lock", waiting.set):
            events.append("second")

    with locks.locked(tmp_path / "lock"):
        (claim,) = tmp_path.glob("lock@*")
        os.utime(claim, (1, 1))
        while claim.stat().st_mtime == 1:  # However long the first run takes, its claim stays fresh.
            time.sleep(0.01)
        (second := threading.Thread(target=second_run)).start()
        assert waiting.wait(60)
        events.append("first")
    second.join()
    assert events == ["first", "second"]
    assert not list(tmp_path.iterdir())


def test_the_claim_of_a_run_that_was_killed_on_another_node_lapses(nodes, tmp_path):
    (tmp_path / "lock@login2").touch()
    os.utime(tmp_path / "lock@login2", (time.time() - 2 * locks.DEAD_SECONDS,) * 2)
    with locks.locked(tmp_path / "lock", lambda: pytest.fail("waited")):
        assert not (tmp_path / "lock@login2").exists()


def test_a_file_system_without_flock_is_refused(mh_cycle, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(locks.fcntl, "flock", flock)
    with pytest.raises(InputError, match="has no locks"):
        mh_cycle.run_here()


def test_a_job_that_outlives_its_run_replaces_nothing_of_a_later_one(mh_cycle):
    mh_cycle.run_here()
    mh_cycle.change(mh={"matching": "deciles"})
    with mh_cycle.begun() as (late, *_):
        pass

    def check_files(task, files):
        monkeypatch.undo()
        mh_cycle.change(mh={"matching": "quartiles"})
        mh_cycle.run_here()
        written.append((mh_cycle.work / late.name).read_bytes())

    written = []
    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setattr("difpipe.workflow.task.Task.check_files", check_files)
    assert mh_cycle.execute(late)
    assert [(mh_cycle.work / late.name).read_bytes()] == written


def test_with_no_room_in_the_results_the_old_report_cannot_pass_for_current(mh_cycle, monkeypatch):
    def no_room(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    mh_cycle.run_here()
    mh_cycle.write_booklet(1, seed=9)
    with monkeypatch.context() as patch:
        patch.setattr("difpipe.workflow.publishing.publish.locked", no_room)
        patch.setattr("difpipe.workflow.publishing.notice.atomic", no_room)
        with begin(load_config(mh_cycle.config), print):
            assert [path.name for path in mh_cycle.results.glob("*.html")] == ["report.OUT_OF_DATE.html"]
    mh_cycle.run_here()
    assert [path.name for path in mh_cycle.results.glob("*.html")] == ["report.html"]


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")
def test_the_fork_server_has_one_thread_so_no_python_warns_of_forking():
    environment = os.environ | ONE_THREAD
    assert subprocess.check_output([sys.executable, "-c", THREADS_AT_FORK], env=environment).strip() == b"1"
