rule ingest:
    """Read one file of responses or of background."""
    input:
        raw=file_and_catalogs,
        job=job("ingest"),
    output:
        "<work>/{test}/{kind}/{file}.parquet",
    log:
        "<work>/{test}/logs/{kind}/{file}.log",
    benchmark:
        "<work>/{test}/benchmarks/{kind}/{file}.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: cycle.threads(most=2)
    resources:
        mem_mb=memory(per_mb=10),
        runtime=minutes(per_mb=0.02),
    params:
        script="scripts/ingest.py",
        file=raw_file,
        reading=reading,
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")


rule recode:
    """Score the responses, join the background and recode the groups."""
    input:
        responses=ingested("responses"),
        background=ingested("background"),
        raw=item_table_and_catalogs,
        job=job("recode"),
    output:
        "<work>/{test}/sample.parquet",
    log:
        "<work>/{test}/logs/sample.log",
    benchmark:
        "<work>/{test}/benchmarks/sample.tsv"
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=memory(per_mb=10),
        runtime=minutes(per_mb=0.02),
    params:
        script="scripts/recode.py",
        inputs=scoring,
    shell:
        launch("{params.script} {input.job:q} {log:q} {threads}")
