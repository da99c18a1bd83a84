"""The manual's configs, commands and programs run, and what its prose names exists."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml
from snakemake.cli import get_argument_parser
from typer.main import get_command

from difpipe.cli.main import app
from difpipe.config.load import override
from difpipe.config.model import Analysis
from difpipe.simulate.generate import Scenario, generate

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PROMPTED = re.compile(r"^\$ (.*\n)", re.MULTILINE)
# What a config in the manual leaves unsaid.
BASE = {
    "responses": {"files": ["data/booklet_*.csv"], "items": ["M0*"], "id": "student_id"},
    "groups": {"gender": {"column": "sex", "reference": "M", "focal": "F"}},
    "mimic": {"methods": []},
}
# These would take minutes or a cluster, so they are planned in full and no job is started. `.ci/run`,
# `make studies` and `make test-slurm` go on from there.
DRY_RUN = re.compile(r"^(make|difpipe study|difpipe .* --profile slurm)\b[^#\n]*", re.MULTILINE)

# The walk through a cycle, with fewer students and Mantel-Haenszel alone.
QUICKER = {"--grade 3": "--grade 3 --students 1000", "<<END\ncuts:": "<<END\nmimic: {methods: []}\ncuts:"}


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return [text for kind, text in FENCE.findall(page.read_text("utf-8")) if kind == language]


def all_blocks(language):
    return [text for page in PAGES for text in blocks(page, language)]


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euc", command] if isinstance(command, str) else command,
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    run("difpipe demo demo", folder)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh") or blocks(p, "python")], ids=name_of)
def test_commands_and_programs_run(page, after_demo, tmp_path):
    folder = shutil.copytree(after_demo, tmp_path / "copy")
    commands = "\n".join(blocks(page, "sh"))
    for shown, quick in QUICKER.items():
        commands = commands.replace(shown, quick)
    run(commands, folder)
    run([sys.executable, "-c", "\n".join(blocks(page, "python"))], folder)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, marks=[pytest.mark.conda] * ("--sdm conda" in text), id=text.split("\n")[0][:50])
        for text in all_blocks("console")
        if "Rscript" not in text
    ],
)
@pytest.mark.long
def test_a_console_session_runs_and_prints_what_it_shows(text, tmp_path, request, monkeypatch):
    """Where lines start with a prompt, the others are output."""
    prompted = "".join(PROMPTED.findall(text))
    for name in ("Makefile", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    if "examples/" in text:
        shutil.copytree(
            ROOT / "examples", tmp_path / "examples", ignore=lambda *_: ["data", "results", "work"]
        )
        (tmp_path / "examples/data").symlink_to(request.getfixturevalue("reference_data"))
    write_data(tmp_path / "data")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(BASE))
    shutil.copy(ROOT / "config/studies/zilberberg.yaml", tmp_path / "study.yaml")
    monkeypatch.setenv("CONDA_CHANNELS", "conda-forge")
    said = run(DRY_RUN.sub(r"\g<0> --dry-run ", prompted or text).replace("~/", f"{tmp_path}/"), tmp_path)
    assert not prompted or PROMPTED.sub("", text) in said


@pytest.mark.answers
def test_the_r_scripts_give_the_stored_answers_again(tmp_path):
    (text,) = [text for text in all_blocks("console") if "Rscript" in text]
    stored, renewed = ROOT / "tests/reference", tmp_path / "tests/reference"
    shutil.copytree(stored, renewed, ignore=shutil.ignore_patterns("*.csv"))
    run(text, tmp_path)
    for path in stored.glob("*/*.csv"):
        again = pd.read_csv(renewed / path.relative_to(stored))
        pd.testing.assert_frame_equal(again, pd.read_csv(path), atol=1e-4, obj=path.name)


def write_data(folder):
    """Small files with every name that the manual's configs use."""
    folder.mkdir()
    rng, count = np.random.default_rng(0), 400
    scores = generate(Scenario(count, 12, slope=1.5)).frames()[0]
    ratings = generate(Scenario(count, 6, polytomous=1, max_score=4)).frames()[0] + 1
    choices = {"sex": ["M", "F"], "ethnicity": ["White", "Black", "Asian"], "learner": [0, 1]}
    choices |= {"books": [1, 2, 3, 4, 9], "reads": ["never", "monthly", "weekly", "daily"], "country": ["A"]}
    choices |= {"form": [1, 2], "TOTWGT": [1.5, 2.5], "JKZONE": range(20), "JKREP": [0, 1]}
    choices |= {f"{race}Flag": ["Y", "N"] for race in ("Hispanic", "Black", "White")}
    choices |= {"Attempt": [1], "Grade": [3], "Invalidated": ["N"]}
    people = pd.DataFrame({name: rng.choice(values, count) for name, values in choices.items()})
    people.insert(0, "student_id", range(10_000, 10_000 + count))
    pyreadstat.write_sav(people, folder / "students.sav")
    for name, letter in [("booklet_1", "M"), ("math_1", "M"), ("reading_1", "R")]:
        items = scores.set_axis([f"{letter}{number:02}" for number in range(1, 13)], axis=1)
        people.join(items).to_csv(folder / f"{name}.csv", index=False)
    for number, items in enumerate([slice(6), slice(6, None)], 1):
        session = scores.set_axis([f"M{item:02}" for item in range(1, 13)], axis=1).iloc[:, items]
        people.join(session).to_csv(folder / f"session_{number}.csv", index=False)
    bank = {"UIN": [f"M{item:02}" for item in range(1, 13)], "Subject": "Math", "Grade": 3, "MaxPoints": 1}
    pd.DataFrame(bank).to_csv(folder / "bank.csv", index=False)
    long = people.join(scores).melt(list(people), var_name="item", value_name="score")
    long.to_csv(folder / "long.csv", index=False)
    ratings.columns = ["A1", "A2", "A3", "A4", "N1", "N2"]
    ratings[["A1", "N1", "N2"]] = 6 - ratings[["A1", "N1", "N2"]]
    people.join(ratings).to_csv(folder / "survey.csv", index=False)
    answers = scores.astype(str).agg("".join, axis=1)
    lines = people["student_id"].astype(str) + " " + people["sex"] + "    " + answers
    (folder / "answers.dat").write_text("\n".join(lines))


@pytest.mark.long
def test_the_configs_run_as_the_tests_of_one_cycle(after_demo, tmp_path):
    folder = shutil.copytree(after_demo, tmp_path / "2027-spring")
    write_data(folder / "data")
    cycle, tests = {}, {}
    for number, settings in enumerate(map(yaml.safe_load, all_blocks("yaml"))):
        if "study" not in settings:
            own_tests = settings.pop("tests", {"main": {}})
            analysis = {key: settings.pop(key) for key in Analysis.model_fields if key in settings}
            cycle |= settings
            for name, own in own_tests.items() if analysis else ():
                tests[f"{name}_{number}"] = override(override(BASE, analysis), own)
    for earlier in cycle["history"]:
        settings = BASE | {"cycle": Path(earlier).parent.name, "output": earlier}
        (folder / "config.yaml").write_text(yaml.safe_dump(settings))
        run("difpipe run config.yaml", folder)
    run(f"difpipe decisions demo/results {cycle['decisions']}", folder)
    (folder / "config.yaml").write_text(yaml.safe_dump(cycle | {"cycle": "demo", "tests": tests}))
    run("difpipe run config.yaml", folder)
    analysed = pd.read_parquet(folder / "results/mh.parquet").query("status == 'ok'")
    assert set(analysed["test"]) == set(tests)


@pytest.mark.long
def test_the_study_configs_run(tmp_path):
    (study,) = [settings for settings in map(yaml.safe_load, all_blocks("yaml")) if "study" in settings]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(study | {"replications": 1}))
    run("difpipe study mine.yaml", tmp_path)
    assert set(pd.read_csv(tmp_path / "mine/results/summary.csv")["condition"]) == set(study["conditions"])


def test_the_workflow_that_takes_difpipe_as_a_module_runs(tmp_path):
    (text,) = [text for text in all_blocks("text") + all_blocks("snakemake") if "module " in text]
    own_rule = '    output: touch("summary.txt")\n'
    (tmp_path / "Snakefile").write_text(text.replace("    ...\n", own_rule))
    (tmp_path / "dif").mkdir()
    write_data(tmp_path / "dif/data")
    (tmp_path / "dif/config.yaml").write_text(yaml.safe_dump(BASE))
    run("snakemake --cores 1", tmp_path)
    assert (tmp_path / "summary.txt").exists() and (tmp_path / "dif/results/flags.csv").exists()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_block_escapes_these_tests(page):
    text = page.read_text("utf-8")
    found = FENCE.findall(text)
    assert 2 * len(found) == text.count("```")
    assert {kind for kind, _ in found} <= {"sh", "console", "python", "yaml", "snakemake", "text"}
    assert not re.search(r"(?m)^(\$|difpipe|make|python|snakemake) ", "".join(blocks(page, "text")))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_the_commands_in_prose_exist(page):
    text = FENCE.sub("", page.read_text("utf-8"))
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
    commands = get_command(app).commands
    known = {
        "make": re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()),
        "difpipe": commands,
        "python": ["-m", *(name_of(path) for path in ROOT.glob("validation/*.py"))],
    }
    for program, word in re.findall(r"`(make|difpipe|python) ([^\s`]+)", text):
        assert word in known[program]
    options = {name for command in commands.values() for option in command.params for name in option.opts}
    helps = get_argument_parser().format_help() + (ROOT / "benchmarks/__main__.py").read_text()
    options |= {*re.findall(r"--[\w-]+", helps)}
    assert set(re.findall(r"(?<=[` ])--[a-z][\w-]+", text)) <= options
