import pandas as pd

from difpipe.simulate.studies.replications import run_replications
from difpipe.simulate.studies.summary import study_summary


def run_study(study):
    """The same table as `difpipe study` writes, in this process and with no files."""
    tallies = [
        run_replications(study, cell.scenario, range(cell.replications)).assign(cell=number)
        for number, cell in enumerate(study.cells())
    ]
    return study_summary(study, pd.concat(tallies, ignore_index=True))
