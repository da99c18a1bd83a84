# The priorities start the longest chains first, and leave the short jobs to fill the cores at the end.


rule fit:
    """The saturated fit, which serves every choice of anchors: `joint`, or a `single` variable at a time."""
    input:
        sample="<work>/{test}/sample.parquet",
        joint=lambda w: "<work>/{test}/fit/joint.parquet" if w.model == "single" else [],
        job=job("fit"),
    output:
        "<work>/{test}/fit/{model}.parquet",
    log:
        "<work>/{test}/logs/fit/{model}.log",
    benchmark:
        "<work>/{test}/benchmarks/fit/{model}.tsv"
    priority: 3
    conda:
        "../envs/difpipe.yaml"
    threads: cycle.threads(most=4, others_wait=True)
    resources:
        mem_mb=memory(per_mb=12),
        runtime=minutes(per_mb=0.5),
    params:
        script="scripts/fit.py",
        fit=lambda w: test(w).mimic.part(FitSettings),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule ranking:
    """Rank the items, with each in turn as the anchor."""
    input:
        fit="<work>/{test}/fit/{model}.parquet",
        job=job("ranking"),
    output:
        "<work>/{test}/ranking/{model}.parquet",
    log:
        "<work>/{test}/logs/ranking/{model}.log",
    benchmark:
        "<work>/{test}/benchmarks/ranking/{model}.tsv"
    priority: 2
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=4),
        runtime=minutes(per_mb=0.02),
    params:
        script="scripts/ranking.py",
        ranking=lambda w: test(w).mimic.ranking,
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule anchors:
    """One method's anchors for each variable."""
    input:
        fit=fit_of_method,
        ranking=ranking_of_method,
        job=job("anchors"),
    output:
        "<work>/{test}/anchors/{method}.parquet",
    log:
        "<work>/{test}/logs/anchors/{method}.log",
    benchmark:
        "<work>/{test}/benchmarks/anchors/{method}.tsv"
    priority: 2
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=4),
        runtime=minutes(per_mb=0.05),
    params:
        script="scripts/anchors.py",
        anchors=lambda w: test(w).mimic.anchors_for(w.method),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule effects:
    """The constant-item test on those anchors."""
    input:
        sample="<work>/{test}/sample.parquet",
        fit=fit_of_method,
        anchors="<work>/{test}/anchors/{method}.parquet",
        job=job("effects"),
    output:
        "<work>/{test}/mimic/{method}.parquet",
    log:
        "<work>/{test}/logs/mimic/{method}.log",
    benchmark:
        "<work>/{test}/benchmarks/mimic/{method}.tsv"
    priority: 1
    conda:
        "../envs/difpipe.yaml"
    threads: cycle.threads(most=4)
    resources:
        mem_mb=memory(per_mb=12),
        runtime=minutes(per_mb=0.5),
    params:
        script="scripts/effects.py",
        classes=setting("classes"),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule slopes:
    """Non-uniform DIF."""
    input:
        sample="<work>/{test}/sample.parquet",
        fit="<work>/{test}/fit/joint.parquet",
        job=job("slopes"),
    output:
        "<work>/{test}/slopes.parquet",
    log:
        "<work>/{test}/logs/slopes.log",
    benchmark:
        "<work>/{test}/benchmarks/slopes.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: cycle.threads(most=4)
    resources:
        mem_mb=memory(per_mb=12),
        runtime=minutes(per_mb=0.5),
    params:
        script="scripts/slopes.py",
        classes=setting("classes"),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule diagnostics:
    """What should lower trust in the model, and its items' parameters."""
    input:
        sample="<work>/{test}/sample.parquet",
        fit="<work>/{test}/fit/joint.parquet",
        job=job("diagnostics"),
    output:
        "<work>/{test}/diagnostics.parquet",
    log:
        "<work>/{test}/logs/diagnostics.log",
    benchmark:
        "<work>/{test}/benchmarks/diagnostics.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=12),
        runtime=minutes(per_mb=0.1),
    params:
        script="scripts/diagnostics.py",
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")
