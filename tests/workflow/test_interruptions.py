"""After a kill or a full disk the same command finishes the job, and two runs do not collide."""

import os
import resource
import signal
import subprocess
import time

import pytest

from difpipe.workflow.wording import STAGES

long = pytest.mark.faults
# The job stops itself halfway, so that the kill falls within the stage.
PAUSE = """

def run(task, run=run):
    import time
    value, paused = run(task), task.plan.folder / "paused"
    if not paused.exists():
        paused.touch()
        time.sleep(120)
    return value
"""


def clean_tables(cycle, tmp_path):
    clean = cycle.copy(tmp_path / "clean")
    clean.run_here()
    return clean.tables()


@pytest.mark.parametrize(
    "stage, launcher, whole_group",
    [
        ("mh", "difpipe", False),
        *(
            pytest.param(stage, ["difpipe", "snakemake"][k % 2], k % 4 < 2, marks=long)
            for k, stage in enumerate([*STAGES, "publish"])
        ),
    ],
)
def test_the_same_command_finishes_after_kill_9(cycle, own_code, tmp_path, stage, launcher, whole_group):
    cycle.code = own_code
    cycle.change(mimic={"slopes": True})
    with (own_code / "scripts" / f"{stage}.py").open("a") as script:
        script.write(PAUSE)
    with cycle.start(*cycle.command(launcher), process_group=0) as process:
        while not (cycle.folder / "paused").exists():
            assert process.poll() is None, process.communicate()
            time.sleep(0.02)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    cycle.run(launcher=launcher)
    assert cycle.tables() == clean_tables(cycle, tmp_path)
    assert not list(cycle.folder.rglob(".difpipe-*"))


def test_two_runs_on_one_folder_take_turns(mh_cycle, tmp_path):
    first, second = (mh_cycle.start(*mh_cycle.command(launcher)) for launcher in ("difpipe", "snakemake"))
    said = "".join(first.communicate() + second.communicate())
    assert (first.returncode, second.returncode) == (0, 0), said
    assert said.count("To do:") == said.count("Nothing to do") == 1
    assert mh_cycle.tables() == clean_tables(mh_cycle, tmp_path)


def test_a_write_that_fails_for_lack_of_room_gives_one_message_and_no_results(mh_cycle, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    said = mh_cycle.run(status=1, preexec_fn=limit_file_size)
    assert "The disk is full" in said
    assert "Traceback" not in said
    assert not mh_cycle.results.exists()


@long
@pytest.mark.parametrize("full", ["work", "results"])
@pytest.mark.parametrize("free_kb", [0, 48, 160])
def test_the_same_command_finishes_after_a_full_disk(cycle, tmp_path, full, free_kb):
    disk = cycle.folder / full
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=False).returncode:
        pytest.skip("only root can mount a small disk to fill")
    try:
        cycle.run()
        before = cycle.tables()
        cycle.write_booklet(1, seed=9)
        status = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(status.f_bavail * status.f_frsize - 1024 * free_kb))
        said = cycle.run(status=1)
        assert "The disk is full" in said
        assert "Traceback" not in said
        assert cycle.tables() == before
        assert (cycle.results / "OUT_OF_DATE.txt").exists()
        report = cycle.results / "report.html"
        assert not report.exists() or "These results are out of date" in report.read_text()
        (disk / "filler").unlink()
        cycle.run()
        assert cycle.tables() == clean_tables(cycle, tmp_path)
        cycle.difpipe("verify", "results")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@long
def test_a_job_that_the_system_kills_fails_the_run_with_one_message(mh_cycle, own_code):
    mh_cycle.code = own_code
    with (own_code / "scripts/mh.py").open("a") as script:
        script.write("\n\ndef run(task):\n    import os\n    os.kill(os.getpid(), 9)\n")
    assert "Error: A job was killed" in mh_cycle.run(status=1)
