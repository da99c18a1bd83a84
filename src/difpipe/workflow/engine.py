"""`python -m snakemake`, but quicker to start and to end."""

import gc

from difpipe.workflow.imports import defer


def main() -> None:
    # Snakemake imports these for the Slurm plugin's efficiency reports, its own reports and remote files.
    defer("pandas", "numpy", "requests")
    gc.disable()
    from snakemake import cli

    gc.freeze()
    gc.enable()
    try:
        cli.main()
    finally:
        gc.freeze()  # Python would otherwise search all that is left for garbage, just before it ends.


if __name__ == "__main__":
    main()
