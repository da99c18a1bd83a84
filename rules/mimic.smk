# The priorities start the longest chains first, and leave the short jobs to fill the cores at the end.


rule fit:
    """The saturated fit, which serves every choice of anchors."""
    input:
        stage("fit").input,
    output:
        stage("fit").output,
    log:
        stage("fit").log,
    priority: 3
    conda:
        "../envs/difpipe.yaml"
    threads: stage("fit").threads(most=4)
    resources:
        mem_mb=stage("fit").mem_mb(per_mb=12),
        runtime=stage("fit").runtime(per_mb=0.5),
    params:
        job=stage("fit").command,
    shell:
        "{params.job} {threads}"


rule ranking:
    """Rank the items, with each in turn as the anchor."""
    input:
        stage("ranking").input,
    output:
        stage("ranking").output,
    log:
        stage("ranking").log,
    priority: 2
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("ranking").mem_mb(per_mb=4),
        runtime=stage("ranking").runtime(per_mb=0.02),
    params:
        job=stage("ranking").command,
    shell:
        "{params.job} {threads}"


rule anchors:
    """One method's anchors for each variable."""
    input:
        stage("anchors").input,
    output:
        stage("anchors").output,
    log:
        stage("anchors").log,
    priority: 2
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("anchors").mem_mb(per_mb=4),
        runtime=stage("anchors").runtime(per_mb=0.05),
    params:
        job=stage("anchors").command,
    shell:
        "{params.job} {threads}"


rule effects:
    """The constant-item test on those anchors."""
    input:
        stage("effects").input,
    output:
        stage("effects").output,
    log:
        stage("effects").log,
    priority: 1
    conda:
        "../envs/difpipe.yaml"
    threads: stage("effects").threads(most=4)
    resources:
        mem_mb=stage("effects").mem_mb(per_mb=12),
        runtime=stage("effects").runtime(per_mb=0.5),
    params:
        job=stage("effects").command,
    shell:
        "{params.job} {threads}"


rule slopes:
    """Non-uniform DIF."""
    input:
        stage("slopes").input,
    output:
        stage("slopes").output,
    log:
        stage("slopes").log,
    conda:
        "../envs/difpipe.yaml"
    threads: stage("slopes").threads(most=4)
    resources:
        mem_mb=stage("slopes").mem_mb(per_mb=12),
        runtime=stage("slopes").runtime(per_mb=0.5),
    params:
        job=stage("slopes").command,
    shell:
        "{params.job} {threads}"


rule diagnostics:
    """What should lower trust in the model."""
    input:
        stage("diagnostics").input,
    output:
        stage("diagnostics").output,
    log:
        stage("diagnostics").log,
    conda:
        "../envs/difpipe.yaml"
    threads: 1
    resources:
        mem_mb=stage("diagnostics").mem_mb(per_mb=12),
        runtime=stage("diagnostics").runtime(per_mb=0.1),
    params:
        job=stage("diagnostics").command,
    shell:
        "{params.job} {threads}"
