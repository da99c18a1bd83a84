rule consequences:
    """Who would pass, and how gaps would change, without the listed items and the dropped ones."""
    input:
        sample="<work>/{test}/sample.parquet",
        matching="<work>/{test}/matching.parquet",
        review="<work>/{test}/flags.parquet",
        raw=decisions_file,
        job=job("consequences"),
    output:
        "<work>/{test}/consequences.parquet",
    log:
        "<work>/{test}/logs/consequences.log",
    benchmark:
        "<work>/{test}/benchmarks/consequences.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=8),
        runtime=minutes(per_mb=0.02),
    params:
        script="scripts/consequences.py",
        cuts=setting("cuts"),
        decisions=lambda w: cycle.plan.settings["decisions"],
        cycle=lambda w: cycle.plan.basis.cycle,
        test=lambda w: cycle.names[w.test],
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule bundles:
    """Effects summed over the items that share a label."""
    input:
        sample=if_bundles("<work>/{test}/sample.parquet"),
        matching=if_bundles("<work>/{test}/matching.parquet"),
        review=if_bundles("<work>/{test}/flags.parquet"),
        job=job("bundles"),
    output:
        "<work>/{test}/bundles.parquet",
    log:
        "<work>/{test}/logs/bundles.log",
    benchmark:
        "<work>/{test}/benchmarks/bundles.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=10),
        runtime=minutes(per_mb=0.05),
    params:
        script="scripts/bundles.py",
        bundles=setting("bundles"),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")
