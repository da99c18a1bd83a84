rule matching:
    """Total scores, equated where too few people answered the same items."""
    input:
        sample="<work>/{test}/sample.parquet",
        responses=if_outside_score(ingested("responses")),
        background=if_outside_score(ingested("background")),
        job=job("matching"),
    output:
        "<work>/{test}/matching.parquet",
    log:
        "<work>/{test}/logs/matching.log",
    benchmark:
        "<work>/{test}/benchmarks/matching.tsv"
    priority: 2
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=8),
        runtime=minutes(per_mb=0.05),
    params:
        script="scripts/matching.py",
        mh=setting("mh", only=["outside_score", "equate", "not_reached"]),
        inputs=if_outside_score(input_settings),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule mh:
    """Mantel-Haenszel tests of every item and comparison, with refinement."""
    input:
        sample="<work>/{test}/sample.parquet",
        matching="<work>/{test}/matching.parquet",
        job=job("mh"),
    output:
        "<work>/{test}/mh.parquet",
    log:
        "<work>/{test}/logs/mh.log",
    benchmark:
        "<work>/{test}/benchmarks/mh.tsv"
    priority: 1
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=8),
        runtime=minutes(per_mb=0.1),
    params:
        script="scripts/mh.py",
        mh=setting("mh"),
        classes=setting("classes"),
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")
