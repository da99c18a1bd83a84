"""Time Mantel-Haenszel's defaults on a pickled sample, in whichever difpipe this process imports."""

import json
import pickle
import sys
import time
from pathlib import Path

import statsmodels.stats.multitest  # noqa: F401  The analysis would import it while the clock runs.

from difpipe.mh.analysis import analyse
from difpipe.mh.settings import MHSettings

sample = pickle.loads(Path(sys.argv[1]).read_bytes())
start = time.perf_counter()
table = analyse(sample, MHSettings()).table
print(json.dumps({"seconds": time.perf_counter() - start, "smd": table["smd"].tolist()}))
