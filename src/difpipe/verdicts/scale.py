"""The scale on which an item is classed: ETS delta if it is binary, item SDs if it is polytomous."""

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.classes import critical_value

NAMES = {"delta": "delta", "smd": "SMD", "estimate": "estimate"}


def scales(table: pd.DataFrame) -> Array:
    return np.where(table["item_type"] == "polytomous", "smd", "delta")


def effect_and_se(table: pd.DataFrame, prefix: str = "") -> tuple[Array, Array]:
    """The effects of an `mh` or a `mimic` table on their rows' scales. `prefix` picks controlled MH."""
    polytomous = scales(table) == "smd"
    delta_se = "delta_se" if "delta_se" in table else "se"
    names = [prefix + name for name in ("smd", "delta", "smd_se", delta_se)]
    smd, delta, smd_se, se = (table[name].to_numpy(dtype=float) for name in names)
    return np.where(polytomous, smd, delta), np.where(polytomous, smd_se, se)


def margin(table: pd.DataFrame, se: Array) -> Array:
    """Half the width of each row's 90% interval. An effect that was fixed, and not estimated, has none."""
    return np.where(se > 0, se, np.nan) * critical_value(table["df"].to_numpy(dtype=float))


def signed(value: float) -> str:
    """A number for a sentence, such as +0.42 or −1.30."""
    return f"{value:+z.2f}".replace("+0.00", "0.00").replace("-", "−").replace("inf", "∞")
