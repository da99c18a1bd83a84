rule review:
    """One test's flags and verdicts."""
    input:
        stage("review").input,
    output:
        stage("review").output,
    log:
        stage("review").log,
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("review").mem_mb(per_mb=4),
        runtime=stage("review").runtime(per_mb=0.02),
    params:
        job=stage("review").command,
    shell:
        "{params.job} {threads}"


rule gather:
    """The cycle's tests, with earlier cycles and the board's decisions."""
    input:
        stage("gather").input,
    output:
        stage("gather").output,
    log:
        stage("gather").log,
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("gather").mem_mb(per_mb=25),
        runtime=stage("gather").runtime(per_mb=0.2),
    params:
        job=stage("gather").command,
    shell:
        "{params.job} {threads}"


rule report:
    """The cycle's tables and HTML report."""
    input:
        stage("report").input,
    output:
        stage("report").output,
    log:
        stage("report").log,
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("report").mem_mb(per_mb=25),
        runtime=stage("report").runtime(per_mb=0.2),
    params:
        job=stage("report").command,
    shell:
        "{params.job} {threads}"


rule workbook:
    """The cycle's workbook."""
    input:
        stage("workbook").input,
    output:
        stage("workbook").output,
    log:
        stage("workbook").log,
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("workbook").mem_mb(per_mb=25),
        runtime=stage("workbook").runtime(per_mb=0.2),
    params:
        job=stage("workbook").command,
    shell:
        "{params.job} {threads}"


rule publish:
    """Put them in the results folder, with the manifest last."""
    input:
        stage("publish").input,
    output:
        stage("publish").output,
    log:
        stage("publish").log,
    localrule: True
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    params:
        job=stage("publish").command,
    shell:
        "{params.job} {threads}"
