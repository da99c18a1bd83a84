"""The rules mean to a Snakemake user what rules usually do."""

import ast
import re
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from difpipe.config.load import load_config
from difpipe.workflow import paths
from difpipe.workflow.run import preview
from difpipe.workflow.software import PACKAGE, ROOT_MODULE, CodeHashes
from difpipe.workflow.wording import STAGES, describe_jobs, describe_reasons

CHECKOUT = Path(__file__).parents[2]
READ_THE_REPORT = {"consequences", "gather", "report", "workbook", "publish"}
OWN_RULE = """
from difpipe.workflow.software import snakefile

include: snakefile()

rule deltas:
    input: "work/main/mh.parquet"
    output: "deltas.csv"
    run:
        import pandas
        pandas.read_parquet(input[0])[["item", "delta"]].to_csv(output[0])
"""


def test_snakemake_builds_an_intermediate_by_name_and_nothing_after_it(cycle):
    """This also guards workflow/internals.py, for a run that Snakemake itself begins."""
    cycle.call("-m", "snakemake", "work/main/mh.parquet", *cycle.command("snakemake")[2:])
    assert {path.name for path in cycle.work.glob("main/*.parquet")} == {
        *("sample.parquet", "matching.parquet", "mh.parquet")
    }
    assert not cycle.results.exists()
    assert len(pd.read_parquet(cycle.work / "main/mh.parquet")) == 12 * 2
    assert (cycle.work / "main/benchmarks/mh.tsv").exists()


@pytest.mark.faults
def test_difpipe_run_takes_an_intermediates_name_too(cycle):
    cycle.run("work/main/matching.parquet")
    assert {path.name for path in cycle.work.glob("main/*.parquet")} == {"sample.parquet", "matching.parquet"}


@pytest.mark.faults
def test_a_users_own_rule_reads_an_intermediate_and_follows_it(mh_cycle):
    (mh_cycle.folder / "Snakefile").write_text(OWN_RULE)
    command = ["-m", "snakemake", "deltas.csv", "--cores", "2", "--configfile", "config.yaml"]
    mh_cycle.call(*command)
    first = pd.read_csv(mh_cycle.folder / "deltas.csv")
    assert "Nothing to be done" in mh_cycle.call(*command)
    mh_cycle.change(mh={"matching": "quartiles"})
    assert "localrule recode" not in mh_cycle.call(*command)
    assert not pd.read_csv(mh_cycle.folder / "deltas.csv").equals(first)


@pytest.mark.faults
@pytest.mark.parametrize("launcher", ["difpipe", "snakemake"])
def test_summary_dag_and_dry_run_show_what_is_out_of_date_and_alter_nothing(mh_cycle, launcher):
    mh_cycle.run(launcher=launcher)
    mh_cycle.change(mh={"matching": "quartiles"})
    plan = dict(
        re.findall(r"(?m)/main/(\w+)\.parquet\t.*\t(.*)$", mh_cycle.run("--summary", launcher=launcher))
    )
    assert (plan["sample"], plan["matching"]) == ("no update", "no update")
    assert (plan["mh"], plan["flags"]) == ("update pending", "update pending")
    dag = mh_cycle.run("--dag", launcher=launcher)
    done = set(re.findall(r'label = "([a-z]+).*dashed', dag))
    assert done == {"ingest", "recode", "matching", "bundles"}
    assert "rule recode" not in (said := mh_cycle.run("-np", launcher=launcher))
    assert "rule mh" in said
    assert (mh_cycle.work / "main/mh.parquet").exists()
    assert not (mh_cycle.results / "OUT_OF_DATE.txt").exists()


def test_every_intermediate_is_a_table_with_typed_columns_that_the_manual_lists(cycle):
    cycle.change(mimic={"methods": ["dftd", "single_dftd"], "slopes": True})
    jobs = cycle.run_here()
    manual = (CHECKOUT / "docs/intermediates.md").read_text()
    for job in jobs:
        if job.name.endswith(".parquet"):
            name = job.name.removeprefix("main/")
            for wildcard in {"file", "method", "model"} & job.wildcards.keys():
                name = name.replace(job.wildcards[wildcard], f"<{wildcard}>")
            assert f"`{name}`" in manual
    for path in cycle.work.rglob("*.parquet"):
        assert not re.search("binary|null", str(pq.read_schema(path).types)), path
    scores = pd.read_parquet(cycle.work / "main/sample/scores_1.parquet")
    answers = pd.read_csv(cycle.folder / "data/booklet_1.csv")
    assert (scores["M03"] == (answers["M03"] == "A")).all()
    assert list(pd.read_parquet(cycle.work / "main/sample.parquet").columns) == ["gender", "books"]
    assert {job.rule for job in jobs} <= {*STAGES, "publish"}


def test_a_change_to_the_reports_code_refits_nothing():
    source = CodeHashes()
    for script in (CHECKOUT / "scripts").glob("*.py"):
        files = source.files_of(f"scripts/{script.name}")
        if script.stem not in READ_THE_REPORT and not script.stem.startswith("study_"):
            assert not [file for file in files if file.startswith("difpipe/report/")], script.name
    assert "difpipe/report/assets/report.css" in source.files_of("scripts/report.py")
    assert "difpipe/models/likelihood.py" in source.files_of("scripts/fit.py")
    assert not [file for file in source.files_of("scripts/fit.py") if file.startswith("difpipe/mh/")]


def test_every_import_that_pythons_parser_finds_is_hashed():
    source = CodeHashes()
    for path in [*PACKAGE.rglob("*.py"), *(CHECKOUT / "scripts").glob("*.py")]:
        name = path.relative_to(PACKAGE.parent if path.is_relative_to(PACKAGE) else CHECKOUT).as_posix()
        for node in ast.walk(ast.parse(path.read_text())) if name != ROOT_MODULE else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{name} has a relative import"
                parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                modules = {parent[:-1], *(parent + alias.name for alias in node.names)}
                files = {f"{module.replace('.', '/')}.py" for module in modules}
                assert {file for file in files if (PACKAGE.parent / file).is_file()} <= source.files_of(name)


def test_one_file_alone_reaches_into_snakemake():
    code = [*PACKAGE.rglob("*.py"), CHECKOUT / "Snakefile", *(CHECKOUT / "rules").glob("*.smk")]
    reaching = re.compile(r"(?<![.\w])_?workflow\.(?!cores\b)[a-z]|\._workflow\.(?!cores\b)")
    assert [path.name for path in code if reaching.search(path.read_text())] == ["internals.py"]


def test_names_that_would_coincide_get_folders_of_their_own():
    tests = ["Math 3", "math_3", "_cycle", "数学", "读", "..", "reading"]
    folders = paths.test_folders(tests)
    assert list(folders.values()) == tests
    assert folders["reading"] == "reading"
    assert all(re.fullmatch(r"[A-Za-z0-9-][\w-]*", folder) for folder in folders)
    assert len(paths.file_names(["a/x.csv", "b/x.csv", "b/X.csv", "x", "x.parquet"])) == 5


def test_what_a_run_prints_first_fits_on_a_screen(cycle):
    for number in range(3, 9):
        cycle.write_booklet(number, seed=number, name=f"booklet_{'of a long name ' * 8}{number}.csv")
    methods = ["dftd", "sp", "dsp", "single_dftd", "sparse"]
    cycle.change(tests={f"mathematics, grade {k}": {} for k in range(60)}, mimic={"methods": methods})
    tests = paths.test_folders(preview(load_config(cycle.config)).files)
    lines = describe_reasons([f"{'data/' * 50}x.csv has changed"] * 500) + describe_jobs(cycle.to_do(), tests)
    assert sum(-(-len(line) // 80) for line in lines) <= 23
    assert "mathematics, grade 0" in lines[7]


def test_the_manuals_picture_shows_every_rule():
    files = [path for path in (CHECKOUT / "rules").glob("*.smk") if path.name != "study.smk"]
    rules = {name for path in files for name in re.findall(r"(?m)^rule (\w+):", path.read_text())}
    shown = set(re.findall(r">(\w+)</text>", (CHECKOUT / "docs/rules.svg").read_text()))
    assert shown == rules | {"all"}, "run `make graph`"
