rule review:
    """One test's flags and verdicts."""
    input:
        sample="<work>/{test}/sample.parquet",
        mh="<work>/{test}/mh.parquet",
        anchors=of_each_method("<work>/{test}/anchors/{method}.parquet"),
        effects=of_each_method("<work>/{test}/mimic/{method}.parquet"),
        ranking=if_ranked("<work>/{test}/ranking/joint.parquet"),
        slopes=if_slopes("<work>/{test}/slopes.parquet"),
        diagnostics=if_joint("<work>/{test}/diagnostics.parquet"),
        job=job("review"),
    output:
        "<work>/{test}/flags.parquet",
    log:
        "<work>/{test}/logs/flags.log",
    benchmark:
        "<work>/{test}/benchmarks/flags.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=4),
        runtime=minutes(per_mb=0.02),
    params:
        script="scripts/review.py",
        classes=setting("classes"),
        review=setting("review"),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule gather:
    """The cycle's tests, with earlier cycles and the board's decisions."""
    input:
        review=expand("<work>/{test}/flags.parquet", test=cycle.tests),
        consequences=expand("<work>/{test}/consequences.parquet", test=cycle.tests),
        bundles=expand("<work>/{test}/bundles.parquet", test=cycle.tests),
        raw=history_and_decisions,
        job=job("gather"),
    output:
        "<work>/_cycle/gathered.parquet",
    log:
        "<work>/_cycle/logs/gathered.log",
    benchmark:
        "<work>/_cycle/benchmarks/gathered.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=25),
        runtime=minutes(per_mb=0.2),
    params:
        script="scripts/gather.py",
        run=cycle.plan.run,  # Reports tell what changed since the run before, so no later run reuses them.
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule report:
    """The cycle's tables and HTML report."""
    input:
        cycle="<work>/_cycle/gathered.parquet",
        job=job("report"),
    output:
        expand(
            "<work>/_cycle/results/{name}", name=[name for name in OUTPUT_FILES if name not in OFFICE_FILES]
        ),
        "<work>/_cycle/results/summary.json",
    log:
        "<work>/_cycle/logs/report.log",
    benchmark:
        "<work>/_cycle/benchmarks/report.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=25),
        runtime=minutes(per_mb=0.2),
    params:
        script="scripts/report.py",
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule workbook:
    """The cycle's workbook."""
    input:
        cycle="<work>/_cycle/gathered.parquet",
        job=job("workbook"),
    output:
        expand("<work>/_cycle/results/{name}", name=OFFICE_FILES),
    log:
        "<work>/_cycle/logs/workbook.log",
    benchmark:
        "<work>/_cycle/benchmarks/workbook.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=25),
        runtime=minutes(per_mb=0.2),
    params:
        script="scripts/workbook.py",
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule publish:
    """Put them in the results folder, with the manifest last."""
    input:
        results=expand("<work>/_cycle/results/{name}", name=OUTPUT_FILES),
        summary="<work>/_cycle/results/summary.json",
        job=job("publish"),
    output:
        "<work>/_cycle/published.txt",
    log:
        "<work>/_cycle/logs/publish.log",
    benchmark:
        "<work>/_cycle/benchmarks/publish.tsv"
    localrule: True
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    params:
        script="scripts/publish.py",
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")
