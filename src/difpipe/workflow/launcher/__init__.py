"""Starting Snakemake, and the processes that its jobs run in."""
