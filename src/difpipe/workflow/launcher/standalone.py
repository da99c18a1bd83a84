"""Run one job in a process of its own: `python -P standalone.py SCRIPT JOB LOG THREADS`.

It is started by its path because a conda environment holds the libraries, but not difpipe.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[3]))
    from difpipe.workflow.task import execute

    script, job, log, threads = sys.argv[1:]
    sys.exit(execute(script, job, log, threads) or None)
