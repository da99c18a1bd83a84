"""`python -m snakemake`, but quicker to start and to end."""

import gc

from difpipe.workflow.imports import defer


def main() -> None:
    # Snakemake imports every plugin, and the one for Slurm imports these for its efficiency reports.
    defer("pandas", "numpy")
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
