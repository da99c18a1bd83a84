"""The fit of two_groups.R, by PyPI's mirt. It takes the same arguments, and then the number of nodes."""

import json
import sys
import time

import pandas as pd
from mirt.multigroup import fit_multigroup

data = pd.read_csv(sys.argv[1])
scores = data.filter(regex="^i").to_numpy()
shifted = {"difficulty": list(range(int(sys.argv[2]), scores.shape[1]))}
group, nodes = data["g1"].to_numpy(), int(sys.argv[3])

start = time.perf_counter()
fit = fit_multigroup(scores, group, invariance="scalar", free_items=shifted, n_quadpts=nodes)
seconds = time.perf_counter() - start

reference, focal = fit.coef(0), fit.coef(1)
estimate = reference["discrimination"] * (reference["difficulty"] - focal["difficulty"])
print(json.dumps({"seconds": seconds, "estimate": list(estimate)}))
