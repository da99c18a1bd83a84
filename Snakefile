from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/inputs.smk"
include: "rules/mh.smk"
include: "rules/mimic.smk"
include: "rules/consequences.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        rules.publish.output,


onsuccess:
    cycle.ended(0)


onerror:
    cycle.ended(1)


cycle.prepare(rules, rules.publish.output[0])
