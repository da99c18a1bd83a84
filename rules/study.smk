# A simulation study: snakemake --snakefile rules/study.smk --configfile STUDY.yaml --cores all
# Each output is named by a hash of its settings and the code, so a study resumes and is never stale.

from difpipe.simulate.studies.jobs import plan_study
from difpipe.workflow.internals import config_sources

planned = plan_study(config_sources(workflow)[0][0])


workdir: planned.work


onstart:
    planned.begin()


rule study:
    """Put the report in the results folder, with the manifest last."""
    default_target: True
    input:
        planned.report_files(),
    localrule: True
    run:
        planned.finish()


rule replications:
    """One chunk of one cell's replications."""
    output:
        planned.chunk_file("{key}"),
    log:
        "logs/{key}.log",
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: planned.mem_mb(wildcards.key) * attempt,
        runtime=lambda wildcards, attempt: planned.runtime(wildcards.key) * attempt,
    params:
        **planned.params(),
    script:
        "../scripts/study_replications.py"


rule study_report:
    """Our figures, their Monte Carlo errors and the published figures, as a table and a page."""
    input:
        [ancient(planned.chunk_file(key)) for key in planned.chunks],
    output:
        planned.report_files(),
    log:
        "logs/report.log",
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        **planned.params(),
    script:
        "../scripts/study_report.py"
