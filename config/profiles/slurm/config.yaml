# difpipe run CONFIG --profile slurm. To name an account or a partition, copy this folder and see docs/cluster.md.
executor: slurm
jobs: 100
cores: 8 # the most that one job, or one group of jobs, asks for
local-cores: 1
scheduler: greedy
retries: 2 # each attempt has twice the memory and time of the one before
latency-wait: 60

# Jobs that take a moment share a submission with their neighbours.
groups:
  ingest: inputs
  recode: inputs
  matching: mh
  mh: mh
  ranking: anchors
  anchors: anchors
  review: review
  consequences: review
  bundles: review
  gather: report
  report: report
  workbook: report

# squeue needs no accounting database. The plugin lengthens this wait to as much as 180 seconds, so
# Slurm's MinJobAge must be 200 or more. Below that, `difpipe run` turns to sacct, or stops.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
