# Snakemake reads this by itself, because it lies beside the Snakefile.
# difpipe has its own lock, which a kill does not leave behind, and knows by itself what is out of date.
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime]
# The default scheduler starts a solver for each choice of jobs, among all that are ready.
scheduler: greedy
scheduler-subsample: 64
