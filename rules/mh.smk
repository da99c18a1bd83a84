rule matching:
    """Total scores, equated where too few people answered the same items."""
    input:
        stage("matching").input,
    output:
        stage("matching").output,
    log:
        stage("matching").log,
    priority: 2
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("matching").mem_mb(per_mb=8),
        runtime=stage("matching").runtime(per_mb=0.05),
    params:
        job=stage("matching").command,
    shell:
        "{params.job} {threads}"


rule mh:
    """Mantel-Haenszel tests of every item and comparison, with refinement."""
    input:
        stage("mh").input,
    output:
        stage("mh").output,
    log:
        stage("mh").log,
    priority: 1
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("mh").mem_mb(per_mb=8),
        runtime=stage("mh").runtime(per_mb=0.1),
    params:
        job=stage("mh").command,
    shell:
        "{params.job} {threads}"
